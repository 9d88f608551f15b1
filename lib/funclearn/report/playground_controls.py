"""Sliders for a drawing function, or one still picture where there is no one to move them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log10
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ipywidgets as widgets
from IPython.display import display

from funclearn.errors import InputError, NotConverged
from funclearn.report.page import Page, literal

STILL = (
    "*This is a still picture. For the controls, run this notebook in JupyterLab: "
    "`make lab` in a clone of the repository, or Binder.*"
)


def _look(label: str) -> dict[str, Any]:
    return {
        "description": label,
        "style": {"description_width": "110px"},
        "layout": {"width": "360px"},
    }


@dataclass(frozen=True)
class Slider:
    """Without a `step`, it moves on a log scale."""

    label: str
    value: float
    low: float
    high: float
    step: float | None = None

    def widget(self) -> widgets.Widget:
        # Redraw on release: a drag would otherwise queue a figure for every step.
        shared = {"value": self.value, "continuous_update": False, **_look(self.label)}
        if self.step is None:
            low, high = log10(self.low), log10(self.high)
            return widgets.FloatLogSlider(min=low, max=high, step=0.05, **shared)
        kind = widgets.IntSlider if isinstance(self.step, int) else widgets.FloatSlider
        return kind(min=self.low, max=self.high, step=self.step, **shared)


@dataclass(frozen=True)
class Menu:
    label: str
    options: Sequence[str]

    @property
    def value(self) -> str:
        return self.options[0]

    def widget(self) -> widgets.Widget:
        return widgets.Dropdown(options=self.options, **_look(self.label))


@dataclass(frozen=True)
class Text:
    label: str
    value: str

    def widget(self) -> widgets.Widget:
        return widgets.Text(self.value, continuous_update=False, **_look(self.label))


def explore(page: Page, draw: Callable[..., None], **controls: Slider | Menu | Text) -> None:
    """Call `draw` with the controls' values, and again whenever one of them changes."""
    if _in_batch():
        draw(**{name: control.value for name, control in controls.items()})
        page.say(STILL)
        return
    live = {name: control.widget() for name, control in controls.items()}
    picture = widgets.interactive_output(_forgiving(page, draw), live)
    display(widgets.Box(list(live.values()), layout={"flex_flow": "row wrap"}), picture)


def explore_file(
    page: Page, draw: Callable[[str | Path | None], None], file: str | None, label: str
) -> None:
    """Call `draw` with `file`, and again with each file that the user uploads."""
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


def _forgiving(page: Page, draw: Callable[..., None]) -> Callable[..., None]:
    """A slip in a text box deserves a sentence, not a traceback."""

    def attempt(**values: Any) -> None:
        try:
            draw(**values)
        except (InputError, NotConverged) as error:
            page.say(f"**Nothing to draw.** {literal(error)}")

    return attempt
