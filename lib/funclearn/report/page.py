"""What a notebook shows and saves, and the one style of its figures and tables."""

import io
import re
from base64 import b64encode
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from html import escape
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from IPython.display import display
from matplotlib.figure import Figure

from funclearn.errors import NotConverged, Unsupported
from funclearn.files.writing import csv_text
from funclearn.notices import NO_MATHS, SIMULATED, Notice, drawn_text
from funclearn.numerals import MISSING, number

# Okabe and Ito's colour-blind-safe set: blue, vermilion, green, orange, purple, sky, yellow.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#F0E442"]
GREY = "#767676"
WIDTH = 7.5  # inches; a page shows 100 pixels to the inch
DPI = 150


def plain(text: object) -> str:
    """Protect a figure's label, since a user's text may hold dollar signs.

    Parameters
    ----------
    text : object
        The label.

    Returns
    -------
    str
        Text that Matplotlib shows as it is.
    """
    return str(text).replace("$", r"\$")


def literal(text: object) -> str:
    """Protect a user's text in a sentence for `Page.say`.

    Parameters
    ----------
    text : object
        Any text.

    Returns
    -------
    str
        Markdown that shows the text as it is, on one line.

    Examples
    --------
    >>> literal('*a*')
    '` *a* `'
    """
    line = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"


@dataclass(frozen=True)
class Page:
    """A notebook's output. Making one also sets the style of every figure.

    Parameters
    ----------
    out : str or Path, optional
        A folder in which figures and tables are saved too.
    simulated : bool or str
        Stamps figures, tables and findings: with the usual words if it is True, or with its own,
        such as a study's `stamp`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as out:
    ...     Page(out, simulated=True).table(pd.DataFrame({"b": [0.5]}), "slope", show=False)
    ...     Path(out, "tables", "slope.csv").read_text().split()
    ['b,simulated', '0.5,True']
    """

    out: str | Path | None = None
    simulated: bool | str = False

    def __post_init__(self) -> None:
        _use_style()

    def say(self, markdown: str) -> None:
        """Show computed prose.

        Parameters
        ----------
        markdown : str
            The text. Put a user's words through `literal`.
        """
        display({"text/markdown": markdown}, raw=True)

    def finding(self, markdown: str, simulated: bool | str | None = None) -> None:
        """Say a conclusion that the site's front page repeats, with the last figure above it.

        Parameters
        ----------
        markdown : str
            The conclusion, with its caveat.
        simulated : bool or str, optional
            The stamp, if it differs from the page's.
        """
        about = {"finding": True, "stamp": self._stamp(simulated)}
        display({"text/markdown": markdown}, metadata=about, raw=True)

    def figure(
        self, plot: Any, name: str | None, alt: str, simulated: bool | str | None = None
    ) -> None:
        """Show a figure, save it as PNG and PDF, and close it.

        Parameters
        ----------
        plot : Figure, Axes or seaborn grid
            The figure, or something that is drawn on it.
        name : str or None
            The name of its files. Without one, it is named after its content.
        alt : str
            What it shows, for people who cannot see it.
        simulated : bool or str, optional
            The stamp, if it differs from the page's.
        """
        figure: Figure = plot.figure
        _fix_layout(figure)
        if stamp := self._stamp(simulated):
            alt = f"{stamp}. {alt}"
            _write_above(figure, stamp)
        save = partial(_saved, figure, bbox_inches=figure.get_tightbbox().padded(0.1))
        png = save("png", dpi=DPI, metadata={"Software": None})
        pdf = partial(save, "pdf", metadata={"CreationDate": None})
        self.picture(png, pdf, name, alt, round(figure.get_figwidth() * 100), **drawn_text(figure))
        plt.close(figure)

    def picture(
        self,
        png: bytes,
        pdf: Callable[[], bytes],
        name: str | None,
        alt: str,
        width: int,
        **metadata: str,
    ) -> None:
        """Show and save a picture that Matplotlib did not draw.

        Parameters
        ----------
        png : bytes
            The picture.
        pdf : callable
            Returns it as a PDF. It is called only if the page saves files.
        name : str or None
            The name of its files.
        alt : str
            What it shows, for people who cannot see it.
        width : int
            Its width on the page, in pixels.
        **metadata : str
            For the site. `drawn` is the text in the picture.
        """
        name = name or f"figure_{sha256(png).hexdigest()[:8]}"
        if path := self._path("figures", name, "png"):
            path.write_bytes(png)
            path.with_suffix(".pdf").write_bytes(pdf())
        display(
            {"image/png": b64encode(png).decode(), "text/plain": alt},
            metadata={"image/png": {"alt": alt, "width": width}, "name": name, "drawn": alt}
            | metadata,
            raw=True,
        )

    def table(
        self,
        table: pd.DataFrame | pd.Series,
        name: str | None = None,
        digits: int = 2,
        show: bool = True,
        simulated: bool | str | None = None,
    ) -> None:
        """Show a table, and save it as CSV if it has a name.

        On a user's data, a table with a column `participant` is kept off the site.

        Parameters
        ----------
        table : pandas.DataFrame or pandas.Series
            Its row labels become columns.
        name : str, optional
            The name of its file.
        digits : int
            How many decimals to show. The file has them all.
        show : bool
            False only saves it.
        simulated : bool or str, optional
            The stamp, if it differs from the page's.
        """
        stamp = self._stamp(simulated)
        table = _flat(table)
        csv = csv_text(table.assign(simulated=True) if stamp else table)
        if path := self._path("tables", name, "csv"):
            path.write_bytes(csv.encode())
        if show:
            html = _table_html(table, digits, caption=stamp)
            display({"text/html": html}, metadata={"name": name, "csv": csv}, raw=True)

    def skipped(self, what: str, reason: object) -> None:
        """Say that the design cannot support an analysis. A run lists it at the end.

        Parameters
        ----------
        what : str
            The analysis.
        reason : str or Exception
            Why not.
        """
        _show(Notice("skipped", what, str(reason)))

    def failed(self, what: str, reason: object) -> None:
        """Say that an estimate did not converge. A run lists it at the end.

        Parameters
        ----------
        what : str
            The analysis.
        reason : str or Exception
            What went wrong.
        """
        _show(Notice("failed", what, str(reason)))

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """In a `with` block, show an analysis as skipped or failed, with the reason, and carry on.

        Parameters
        ----------
        what : str
            The analysis.
        """
        try:
            yield
        except Unsupported as reason:
            self.skipped(what, reason)
        except NotConverged as reason:
            self.failed(what, reason)

    def _stamp(self, simulated: bool | str | None) -> str:
        said = self.simulated if simulated is None else simulated
        return said if isinstance(said, str) else SIMULATED * bool(said)

    def _path(self, folder: str, name: str | None, suffix: str) -> Path | None:
        if self.out is None or name is None:
            return None
        path = Path(self.out) / folder / f"{name}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _use_style() -> None:
    sns.set_theme(
        context="paper",
        style="ticks",
        palette=COLOURS,
        font="DejaVu Sans",
        rc={
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "axes.linewidth": 0.8,
            "figure.figsize": (WIDTH, 3),
            "image.cmap": "cividis",
            "legend.frameon": False,
            "pdf.fonttype": 42,
        },
    )


def _fix_layout(figure: Figure) -> None:
    """Lay the figure out once, or each file would take three drawings."""
    figure.set_dpi(DPI)
    if figure.axes and (engine := figure.get_layout_engine()):
        engine.execute(figure)
    figure.set_layout_engine(None)
    # Saving moves the figure's edges, and a legend would follow. So we pin each one, but only
    # after the layout, which makes no room for a pinned legend.
    for legend in figure.legends:
        anchor = legend.get_bbox_to_anchor().transformed(figure.transFigure.inverted())
        legend.set_bbox_to_anchor(anchor, figure.transFigure)


def _write_above(figure: Figure, stamp: str) -> None:
    top = max(1, figure.get_tightbbox().y1 / figure.get_figheight())
    figure.text(0.995, top + 0.005, stamp, ha="right", va="bottom", color=COLOURS[1], weight="bold")


def _saved(figure: Figure, kind: str, **options: Any) -> bytes:
    figure.savefig(file := io.BytesIO(), format=kind, **options)
    return file.getvalue()


def _show(notice: Notice) -> None:
    display(notice.data, metadata=notice.metadata, raw=True)


def _format_cell(cell: object, digits: int) -> str:
    if cell is None or cell is pd.NA or cell != cell:
        return MISSING
    if pd.api.types.is_bool(cell):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return str(cell).replace("-", "−")
    if isinstance(cell, Real):
        return number(float(cell), digits)
    return str(cell)


def _flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The table with one row of headings, and with its row labels as columns.

    An innermost index of whole numbers without a name only counts the rows, and is dropped.
    """
    table = table.to_frame(table.name or "value") if isinstance(table, pd.Series) else table
    if table.columns.nlevels > 1:
        table = table.set_axis([" ".join(map(str, parts)).strip() for parts in table], axis=1)
    rows = table.reset_index(drop=True)
    *levels, last = map(table.index.get_level_values, range(table.index.nlevels))
    if last.name is not None or not (last.empty or last.inferred_type == "integer"):
        levels.append(last)
    labels: dict[Hashable, pd.Series] = {}
    for values in map(pd.Series, levels):
        name = values.name
        if name in rows and rows[name].astype(object).equals(values.astype(object)):
            continue
        heading = "row" if name is None else name
        while heading in rows or heading in labels:
            heading = f"{heading} label"
        labels[heading] = values
    return pd.concat([pd.DataFrame(labels, rows.index), rows], axis=1)


def _table_html(table: pd.DataFrame, digits: int, caption: str = "") -> str:
    # Inline, because notebook viewers drop style sheets and align everything right.
    sides = ["right" if pd.api.types.is_any_real_numeric_dtype(t) else "left" for t in table.dtypes]

    def row(tag: str, cells: tuple[object, ...]) -> str:
        inner = "".join(
            f'<{tag} style="text-align:{side}">{escape(_format_cell(cell, digits))}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{inner}</tr>\n"

    title = f"<caption>{escape(caption)}</caption>" if caption else ""
    body = "".join(row("td", cells) for cells in table.itertuples(index=False, name=None))
    return (
        f'<div class="funclearn-table {NO_MATHS}"><table>{title}\n'
        f"<thead>{row('th', tuple(table.columns))}</thead><tbody>\n{body}</tbody></table></div>"
    )
