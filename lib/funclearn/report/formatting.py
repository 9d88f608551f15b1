"""Tables as HTML, in which every cell is text."""

from collections.abc import Hashable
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


def flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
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
