"""A chart with sliders that works on a static page, since every setting is computed beforehand.

The page's half is runner/sphinx/static/charts.js, which only looks frames up.
"""

import gzip
import io
import json
import math
import sys
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from textwrap import wrap
from typing import Any

import altair as alt
import matplotlib
import pandas as pd
import vl_convert
from IPython.display import display
from PIL import Image

from funclearn.errors import InputError
from funclearn.report.page import DPI, Page
from funclearn.report.style import COLOURS, WIDTH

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
    """It starts at `value`, and stops at each of `stops`."""

    label: str
    value: float
    stops: Sequence[float]

    def __post_init__(self) -> None:
        if self.value not in self.stops:
            raise InputError(f"{self.label} starts at {self.value}, which is not among its stops.")


@dataclass(frozen=True)
class Frame:
    """What one setting of the controls shows.

    `chart` is called once, so whatever a slider changes must be in `table`.
    """

    table: pd.DataFrame
    sentence: str
    chart: Callable[[], alt.VConcatChart]

    def spec(self, stamp: str) -> Spec:
        spec = self.chart().to_dict(validate=False)
        rows = json.loads(self.table.to_json(orient="records", double_precision=15))
        return spec | {
            "datasets": spec.get("datasets", {}) | {"frame": rows},
            "autosize": {"type": "fit-x", "contains": "padding"},
            "config": STYLE,
            "title": stamp,
        }


def show_still(page: Page, spec: Spec, name: str, text: str, caption: str, **about: str) -> None:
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


def chart_html(spec: Spec, sliders: dict[str, Slider], frames: Iterable[Frame], text: str) -> str:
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
