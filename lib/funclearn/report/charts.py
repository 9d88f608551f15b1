"""Charts with controls: widgets in a running notebook, and precomputed sliders on the site.

The site's half is runner/sphinx/static/charts.js, which only looks frames up.
"""

import gzip
import io
import json
import math
import os
import sys
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import wrap
from typing import Any

import altair as alt
import ipywidgets as widgets
import matplotlib
import pandas as pd
import vl_convert
from IPython.display import display
from PIL import Image

from funclearn.errors import InputError, NotConverged
from funclearn.notices import SIMULATED
from funclearn.report.page import COLOURS, DPI, WIDTH, Page, literal

__all__ = ["FRAME", "Frame", "Menu", "Slider", "Text", "explore", "explore_file"]

FRAME = alt.NamedData("frame")  # stands for a frame's table in a chart
PIXELS = round(100 * WIDTH)
INK = {"labelColor": "currentColor", "titleColor": "currentColor"}  # so dark pages get light text
TEXT = {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", **INK}
STYLE = {
    "view": {"stroke": None},
    "axis": {"grid": False, "domainColor": "#888", "tickColor": "#888", **TEXT},
    "axisQuantitative": {"tickCount": 5},
    "legend": {"orient": "top", "title": None, "offset": 6, **TEXT},
    "text": {"color": "currentColor", "fontSize": 11},
    "title": {"anchor": "end", "color": COLOURS[1], "fontSize": 12, "offset": 4},
}

NO_PICTURE = "(Its picture cannot be drawn under this limit on virtual memory: see ulimit -v.)"

type Spec = dict[str, Any]

# The other figures' font, which every machine then has.
vl_convert.register_font_directory(f"{matplotlib.get_data_path()}/fonts/ttf")


@dataclass(frozen=True)
class Slider:
    """A control that works both in a running notebook and on the site.

    Parameters
    ----------
    label : str
        The text beside it.
    value : float
        Where it starts.
    stops : sequence of float
        The values that it can take.
    """

    label: str
    value: float
    stops: Sequence[float]

    def __post_init__(self) -> None:
        if self.value not in self.stops:
            raise InputError(f"{self.label} starts at {self.value}, which is not among its stops.")


@dataclass(frozen=True)
class Frame:
    """What one setting of the controls shows.

    Parameters
    ----------
    table : pandas.DataFrame
        The numbers to draw. A chart refers to them as `FRAME`.
    sentence : str
        What they say.
    chart : callable
        Returns an `altair.vconcat` of panels. For the site it is called once, so whatever a slider
        changes must be in `table`.
    """

    table: pd.DataFrame
    sentence: str
    chart: Callable[[], alt.VConcatChart]

    def _spec(self, stamp: str) -> Spec:
        spec = self.chart().to_dict(validate=False)
        rows = json.loads(self.table.to_json(orient="records", double_precision=15))
        return spec | {
            "datasets": spec.get("datasets", {}) | {"frame": rows},
            "autosize": {"type": "fit-x", "contains": "padding"},
            "config": STYLE,
            "title": stamp,
        }


def _show_still(page: Page, spec: Spec, name: str, text: str, caption: str, **about: str) -> None:
    """Show and save a chart as a picture, with `text` for those who cannot see it."""
    if not _can_draw():  # the site's chart is drawn in the browser, so it is still there
        display({"text/plain": f"{text} {NO_PICTURE}"}, metadata=about, raw=True)
        return
    panels = [panel | {"width": PIXELS} for panel in spec["vconcat"]]
    below = {"text": wrap(caption, 100), "orient": "bottom", "anchor": "start", "offset": 12}
    panels[-1]["title"] = below | {"color": "black", "fontWeight": "normal"}
    still = spec | {"vconcat": panels, "config": STYLE | {"font": "DejaVu Sans"}}
    drawn, png = io.BytesIO(vl_convert.vegalite_to_png(still, scale=DPI / 100)), io.BytesIO()
    Image.open(drawn).convert("RGB").quantize().save(png, "png")  # several times smaller
    pdf = partial(vl_convert.vegalite_to_pdf, still)
    page.picture(png.getvalue(), pdf, name, text, PIXELS, **about)


def _can_draw() -> bool:
    """vl-convert draws with V8, which aborts the process unless it can reserve 64 GiB."""
    if sys.platform == "win32":
        return True
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return limit == resource.RLIM_INFINITY or limit > 80 * 2**30


def _chart_html(spec: Spec, sliders: dict[str, Slider], frames: Iterable[Frame], text: str) -> str:
    """`frames` holds every setting of the sliders, with the last slider moving fastest."""
    panels = [panel | {"width": "container"} for panel in spec["vconcat"]]
    content = {
        "spec": spec | {"vconcat": panels, "background": "transparent"},
        # By column, because most columns repeat from frame to frame and so compress well.
        "frames": [
            [
                frame.sentence,
                {name: list(map(_short, cells)) for name, cells in frame.table.items()},
            ]
            for frame in frames
        ],
    }
    packed = gzip.compress(json.dumps(content, separators=(",", ":")).encode(), mtime=0)
    controls = "".join(_slider_html(name, slider) for name, slider in sliders.items())
    return (
        f'<div class="funclearn-chart" data-content="{b64encode(packed).decode()}">'
        f'<form autocomplete="off">{controls}<button type="reset">Reset</button></form>'
        f'<div class="drawing" role="img" aria-label="{escape(text)}"></div>'
        '<p role="status">This chart needs JavaScript.</p></div>'
    )


def _slider_html(name: str, slider: Slider) -> str:
    stops = escape(json.dumps([f"{stop:g}" for stop in slider.stops]))
    return (
        f"<label><span>{escape(slider.label)}</span>"
        f'<input type="range" name="{name}" min="0" max="{len(slider.stops) - 1}" '
        f'value="{list(slider.stops).index(slider.value)}" data-stops="{stops}">'
        f'<b aria-hidden="true">{slider.value:g}</b></label>'
    )


def _short(cell: object) -> object:
    """Four digits place a mark to within a pixel. JSON has no NaN."""
    if not isinstance(cell, float):
        return cell
    return float(f"{round(cell, 6):.4g}") if math.isfinite(cell) else None


@dataclass(frozen=True)
class Menu:
    """A menu in a running notebook. On the site it stays at its first option.

    Parameters
    ----------
    label : str
        The text beside it.
    options : sequence of str
        What it offers.
    """

    label: str
    options: Sequence[str]

    @property
    def value(self) -> str:
        """The option that it starts at."""
        return self.options[0]


@dataclass(frozen=True)
class Text:
    """A text box in a running notebook. On the site it keeps its first text.

    Parameters
    ----------
    label : str
        The text beside it.
    value : str
        The text that it starts with.
    """

    label: str
    value: str


def explore(
    page: Page,
    compute: Callable[..., Frame],
    name: str,
    alt: str,
    simulated: bool = False,
    **controls: Slider | Menu | Text,
) -> None:
    """Show a chart with controls, and redraw it whenever one of them changes.

    For the site, every setting of the sliders is computed beforehand, and saved as a table.

    Parameters
    ----------
    page : Page
        The notebook's page.
    compute : callable
        Takes each control's value by its name, and returns a `Frame`.
    name : str
        The name of the saved picture and table.
    alt : str
        What the chart shows, for people who cannot see it.
    simulated : bool
        Whether to stamp it as simulated.
    **controls : Slider, Menu or Text
        One for each argument of `compute`.
    """
    stamp = SIMULATED * simulated
    alt = f"{stamp}. {alt}" if stamp else alt

    def draw(**values: Any) -> None:
        frame = compute(**values)
        _show_still(page, frame._spec(stamp), name, alt, caption="")
        page.say(frame.sentence)
        page.table(frame.table.assign(**values), name, show=False, simulated=simulated)

    if not _in_batch():
        live = {key: _widget(control) for key, control in controls.items()}
        picture = widgets.interactive_output(_forgiving(page, draw), live)
        display(widgets.Box(list(live.values()), layout={"flex_flow": "row wrap"}), picture)
        return

    start = {key: control.value for key, control in controls.items()}
    sliders = {key: control for key, control in controls.items() if isinstance(control, Slider)}
    frames = {
        setting: compute(**start | dict(zip(sliders, setting, strict=True)))
        for setting in product(*(slider.stops for slider in sliders.values()))
    }
    first = compute(**start)
    spec = first._spec(stamp)
    settings = ", ".join(f"{slider.label} = {slider.value:g}" for slider in sliders.values())
    html = _chart_html(spec, sliders, frames.values(), alt)
    _show_still(page, spec, name, alt, f"{settings}. {first.sentence}", chart=html)
    numbers = pd.concat({key: frame.table for key, frame in frames.items()}, names=list(sliders))
    page.table(numbers, name, show=False, simulated=simulated)
    if page.out:
        page.say(f"The numbers for every setting are in `tables/{name}.csv`.")


def explore_file(
    page: Page, draw: Callable[[str | Path | None], None], file: str | None, label: str
) -> None:
    """Show something about a file, and again about each file that the user uploads.

    Parameters
    ----------
    page : Page
        The notebook's page.
    draw : callable
        Takes a file's path, or None, and shows its results.
    file : str or None
        The file to start with, and the only one on the site.
    label : str
        The text on the button.
    """
    if _in_batch():
        draw(file)
        return

    def draw_upload(uploaded: Sequence[dict[str, Any]]) -> None:
        if not uploaded:
            return draw(file)
        with TemporaryDirectory() as folder:
            copy = Path(folder) / "upload.json"
            copy.write_bytes(uploaded[0]["content"])
            return draw(copy)

    upload = widgets.FileUpload(description=label, layout={"width": "auto"})
    picture = widgets.interactive_output(_forgiving(page, draw_upload), {"uploaded": upload})
    display(widgets.Box([upload]), picture)


def _in_batch() -> bool:
    # Widgets can hang an unattended run, and a static page cannot show them.
    return os.environ.get("FUNCLEARN_BATCH") == "1"


def _widget(control: Slider | Menu | Text) -> widgets.Widget:
    look = {
        "value": control.value,
        "description": control.label,
        "style": {"description_width": "110px"},
        "layout": {"width": "360px"},
    }
    if isinstance(control, Menu):
        return widgets.Dropdown(options=control.options, **look)
    # Redraw on release or on Enter: a drag would otherwise queue a picture for every step.
    if isinstance(control, Text):
        return widgets.Text(continuous_update=False, **look)
    return widgets.SelectionSlider(options=list(control.stops), continuous_update=False, **look)


def _forgiving(page: Page, draw: Callable[..., None]) -> Callable[..., None]:
    """A slip in a text box deserves a sentence, not a traceback."""

    def attempt(**values: Any) -> None:
        try:
            draw(**values)
        except (InputError, NotConverged) as error:
            page.say(f"**Nothing to draw.** {literal(error)}")

    return attempt
