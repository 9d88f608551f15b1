"""Tables as HTML, in which every cell is text."""

from html import escape
from numbers import Integral, Real

import pandas as pd

from funclearn.notices import NO_MATHS
from funclearn.numerals import MISSING, number


def format_cell(cell: object, digits: int) -> str:
    if cell is None or cell is pd.NA or cell != cell:
        return MISSING
    if pd.api.types.is_bool(cell):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return str(cell).replace("-", "−")
    if isinstance(cell, Real):
        return number(float(cell), digits)
    return str(cell)


def table_html(table: pd.DataFrame, digits: int, caption: str = "") -> str:
    # Inline, because notebook viewers drop style sheets and align everything right.
    sides = ["right" if pd.api.types.is_any_real_numeric_dtype(t) else "left" for t in table.dtypes]

    def row(tag: str, cells: tuple[object, ...]) -> str:
        inner = "".join(
            f'<{tag} style="text-align:{side}">{escape(format_cell(cell, digits))}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{inner}</tr>\n"

    title = f"<caption>{escape(caption)}</caption>" if caption else ""
    body = "".join(row("td", cells) for cells in table.itertuples(index=False, name=None))
    return (
        f'<div class="funclearn-table {NO_MATHS}"><table>{title}\n'
        f"<thead>{row('th', tuple(table.columns))}</thead><tbody>\n{body}</tbody></table></div>"
    )
