"""Set aside repeated rows, unfinished participants and trials that cannot be scored."""

import pandas as pd

from funclearn.errors import InputError
from funclearn.study.schema import (
    ANSWERS,
    CRITERIA,
    SCHEMAS,
    TABLES,
    Tables,
    function_types,
    true_values,
)
from funclearn.study.study import Study

CONDITIONS = [[], ["learning_type"], ["function_type"], ["learning_type", "function_type"]]


def clean(checked: Tables) -> Study:
    """Make a study of tables that passed the checks. Every row is either kept or set aside."""
    tables = {name: _in_order(name, checked.get(name)) for name in TABLES}
    reasons = {name: pd.Series("", index=table.index, dtype=str) for name, table in tables.items()}

    def set_aside(name: str, rows: pd.Series, reason: str) -> None:
        reasons[name] = reasons[name].mask(rows & (reasons[name] == ""), reason)

    for name, table in tables.items():
        set_aside(name, table.duplicated(SCHEMAS[name].known(table)), "duplicate row")
    unfinished = _unfinished({name: table[reasons[name] == ""] for name, table in tables.items()})
    for name, table in tables.items():
        set_aside(name, table["participant"].isin(unfinished.index), "unfinished")
    for name in ANSWERS:
        set_aside(name, ~_answered(name, tables[name]), "no answer")
    set_aside("pairs", _tied(tables["pairs"], tables["participants"]), "tied pair")

    kept = {name: tables[name][reasons[name] == ""].reset_index(drop=True) for name in TABLES}
    if kept["participants"].empty:
        example = f"{unfinished.index[0]!r} has {unfinished.iloc[0]}"
        raise InputError(f"No participant finished the study. For example, {example}.")
    return Study(
        **kept,
        agents=_in_order("simulation", checked["simulation"]) if "simulation" in checked else None,
        exclusions=_count(tables, reasons, unfinished),
        set_aside={name: table[reasons[name] != ""] for name, table in tables.items()},
    )


def _in_order(name: str, table: pd.DataFrame | None) -> pd.DataFrame:
    """One order of rows, so that the order in the file cannot change a result."""
    schema = SCHEMAS[name]
    table = schema.empty() if table is None else table
    kinds = schema.required | schema.optional
    known = schema.known(table)
    table = table[known + sorted(set(table) - set(known))].astype({c: kinds[c] for c in known})
    order = schema.key(table) + [column for column in table if column not in schema.key(table)]
    table = table.sort_values(order, ignore_index=True)
    table.attrs = {}
    return table


def _answered(name: str, table: pd.DataFrame) -> pd.Series:
    answers = table[ANSWERS[name]]
    return answers.notna() & (answers != "")


def _tied(pairs: pd.DataFrame, people: pd.DataFrame) -> pd.Series:
    types = function_types(pairs, people)
    left, right = (true_values(pairs, *side, types) for side in CRITERIA["pairs"].items())
    return left == right


def _unfinished(tables: Tables) -> pd.Series:
    """What each unfinished participant lacks."""
    people = tables["participants"].set_index("participant")

    def rows_each(table: pd.DataFrame) -> pd.Series:
        return table["participant"].value_counts().reindex(people.index, fill_value=0)

    progress = {"cards": (rows_each(tables["learning"]), people["horizon"])}
    answered = {name: rows_each(tables[name][_answered(name, tables[name])]) for name in ANSWERS}
    silent = sum(answered.values()) == 0
    for name in ANSWERS:
        rows = rows_each(tables[name])
        # A few skipped answers do not make a person unfinished, but mostly blanks do.
        done = rows.where(2 * answered[name] >= rows, answered[name])
        longest = rows.groupby(people["horizon"]).transform("max").clip(lower=min(rows.max(), 1))
        progress[name] = done, _trials_due(rows, people).mask(silent, longest)

    lacking: dict[str, list[str]] = {}
    for name, (done, due) in progress.items():
        for person in people.index[done < due]:
            lacking.setdefault(person, []).append(f"{done[person]} of {due[person]} {name}")
    return pd.Series({person: ", ".join(parts) for person, parts in lacking.items()}, dtype=str)


def _trials_due(counts: pd.Series, people: pd.DataFrame) -> pd.Series:
    """A test's length for each person. A design may shorten or omit it for some conditions."""
    # The browser task's versions differ in their number of estimates.
    groups = ["horizon", *people.columns.intersection(["record_version"])]
    usual = [
        counts.groupby([people[name] for name in groups + others]).transform(_usual_count)
        for others in CONDITIONS
    ]
    # Where the people of one horizon share no length, it varies by design.
    return pd.concat(usual, axis=1).min(axis=1).where(usual[0].notna()).fillna(0).astype(int)


def _usual_count(counts: pd.Series) -> float:
    """The count that at least half of a group share, if there is one."""
    usual = counts.mode().max()
    return float(usual) if len(counts) > 1 and (counts == usual).mean() >= 0.5 else float("nan")


def _count(tables: Tables, reasons: dict[str, pd.Series], unfinished: pd.Series) -> pd.DataFrame:
    rows = pd.concat(
        table[["participant"]].assign(reason=reasons[name], table=name)[reasons[name] != ""]
        for name, table in tables.items()
    )
    counts = rows.groupby(["reason", "participant", "table"]).size().reset_index(name="rows")
    detail = counts["participant"].map(unfinished).where(counts["reason"] == "unfinished", "")
    return counts.assign(detail=detail.astype(str))
