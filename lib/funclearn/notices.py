"""What a notebook tells the runner: simulated data, missing results, and a figure's text."""

import atexit
import gc
from dataclasses import asdict, dataclass
from html import escape
from typing import Any, Literal

from funclearn.errors import NoPublicData, NotConverged, Unsupported
from funclearn.resources import tune_own_process

SIMULATED = "Simulated data"
TUNED = "Simulated, tuned to the printed effects"
REST = "the rest of this page"
PUBLIC = "the analyses of public data"
# MathJax 2 and 3 each leave one of these classes alone.
NO_MATHS = "tex2jax_ignore mathjax_ignore"

type Status = Literal["skipped", "failed"]


@dataclass(frozen=True)
class Notice:
    status: Status
    what: str
    reason: str

    def __str__(self) -> str:
        return f"{self.status.capitalize()}: {self.what}. {self.reason}"

    @property
    def data(self) -> dict[str, str]:
        colour = "#D55E00" if self.status == "failed" else "#767676"
        html = (
            f'<p class="{NO_MATHS}" style="border-left:4px solid {colour};padding-left:0.7em">'
            f"<strong>{self.status.capitalize()}: {escape(self.what)}.</strong> "
            f"{escape(self.reason[:1].upper() + self.reason[1:])}</p>"
        )
        return {"text/html": html, "text/plain": str(self)}

    @property
    def metadata(self) -> dict[str, Any]:
        return {"funclearn": asdict(self)}


def drawn_text(figure: Any) -> dict[str, str]:
    """The text in a drawn figure, as metadata. The site looks there for participants' names."""
    labels = figure.findobj(lambda artist: hasattr(artist, "get_fontproperties"))
    return {"drawn": "\n".join(sorted({label.get_text() for label in labels}))}


def load_ipython_extension(shell: Any) -> None:
    """In the runner's kernels, mark `plt.show()`'s figures, and errors that only end their page."""
    from fontTools.subset import Options

    def describe(figure: Any) -> tuple[dict, dict]:
        figure.draw_without_rendering()
        return {}, drawn_text(figure)

    def mark(result: Any) -> None:
        if isinstance(error := result.error_in_exec, Unsupported | NotConverged):
            status: Status = "skipped" if isinstance(error, Unsupported) else "failed"
            notice = Notice(status, PUBLIC if isinstance(error, NoPublicData) else REST, str(error))
            shell.display_pub.publish(notice.data, notice.metadata)

    tune_own_process()
    # A PDF needs none of a font's layout tables, and trimming them is a third of a figure's time.
    Options._drop_tables_default = [*Options().drop_tables, "GDEF", "GPOS", "GSUB", "MATH", "kern"]
    # Last in, first out: the notebook's own objects end, and close their files, before the freeze.
    atexit.register(gc.collect)
    atexit.register(shell.reset, new_session=False)
    shell.events.register("post_run_cell", mark)
    formatter = shell.display_formatter.mimebundle_formatter
    formatter.for_type_by_name("matplotlib.figure", "Figure", describe)
