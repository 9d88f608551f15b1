"""Set aside repeated rows, unfinished participants and trials that cannot be scored."""

import pandas as pd

from funclearn.errors import InputError
from funclearn.study.schema import ANSWERS, CRITERIA, SCHEMAS, Tables
from funclearn.study.study import Study
from funclearn.study.truth import function_types, true_values

STUDY_TABLES = ["participants", "learning", "estimates", "pairs"]


def clean(checked: Tables) -> Study:
    """Make a study of tables that passed the checks. Every row is either kept or set aside."""
    tables = {name: _in_order(name, checked.get(name)) for name in STUDY_TABLES}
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

    kept = {
        name: table[reasons[name] == ""].reset_index(drop=True) for name, table in tables.items()
    }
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
    order = schema.key(table) + [column for column in table if column not in schema.identity]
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
    for name in ANSWERS:
        table = tables[name]
        # One skipped answer does not make a person unfinished, but nothing except blanks does.
        done = rows_each(table).where(rows_each(table[_answered(name, table)]) > 0, 0)
        progress[name] = done, done.groupby(people["horizon"]).transform(_usual_count)

    lacking: dict[str, list[str]] = {}
    for name, (done, due) in progress.items():
        for person in people.index[done < due]:
            lacking.setdefault(person, []).append(f"{done[person]} of {due[person]} {name}")
    return pd.Series({person: ", ".join(parts) for person, parts in lacking.items()}, dtype=str)


def _usual_count(counts: pd.Series) -> int:
    """The test's length: what at least half of those who began it did. If it varies, one trial."""
    begun = counts[counts > 0]
    if begun.empty:
        return 0
    usual = begun.mode().max()
    return int(usual) if (begun == usual).mean() >= 0.5 else 1


def _count(tables: Tables, reasons: dict[str, pd.Series], unfinished: pd.Series) -> pd.DataFrame:
    rows = pd.concat(
        table[["participant"]].assign(reason=reasons[name], table=name)[reasons[name] != ""]
        for name, table in tables.items()
    )
    counts = rows.groupby(["reason", "participant", "table"]).size().reset_index(name="rows")
    detail = counts["participant"].map(unfinished).where(counts["reason"] == "unfinished", "")
    return counts.assign(detail=detail.astype(str))
