"""Other researchers' public data: where it comes from, and where a local copy is.

The project holds none of it. The download is the library's only use of the network.
An original that holds recruiters' ids or free text is converted in memory, and never saved: its
converter copies out only the values that it names.
"""

import io
import json
import os
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import requests

from funclearn.errors import InputError, NoPublicData
from funclearn.files.writing import csv_text
from funclearn.resources import user_path
from funclearn.study.design import FEATURES
from funclearn.study.schema import LEFT, RIGHT, Tables

HOST = "https://raw.githubusercontent.com"
HOW = "download it with `make open-data` or `funclearn open-data DIR`"
SECOND_SESSIONS = (8, 79)  # the rows of the 2018 study whose people had taken part before


@dataclass(frozen=True)
class Source:
    """An entry of sources.toml."""

    folder: str
    address: str
    files: Mapping[str, str]
    tables: Sequence[str] = ()


SOURCES = [
    Source(folder, **about)
    for folder, about in tomllib.loads(Path(__file__).with_name("sources.toml").read_text()).items()
]


def download(folder: str | Path, host: str = HOST, sources: Sequence[Source] = SOURCES) -> Path:
    """Fetch what `folder` lacks. A data set is saved only once all of it has arrived intact."""
    root = user_path(folder)
    for source in sources:
        for path, content in _missing(source, root / source.folder, host).items():
            print(f"Removing the identifiers from {path}" if path.exists() else f"Saving {path}")
            path.parent.mkdir(parents=True, exist_ok=True)
            (draft := path.with_name(f".{path.name}.draft")).write_bytes(content)
            draft.replace(path)
    return root


def _missing(source: Source, folder: Path, host: str) -> dict[Path, bytes]:
    """The files to write, each with its content."""
    contents: dict[Path, bytes] = {}
    tables = [folder / f"{table}.csv" for table in source.tables]
    for name, pinned in source.files.items():
        path, url = folder / name, f"{host}/{source.address}/{name}"
        saved = path.is_file() and sha256(path.read_bytes()).hexdigest() == pinned
        if tables:
            # An earlier download may have saved the original under its table's name.
            if wanted := [t for t in tables if not t.exists() or (saved and t == path)]:
                made = CONVERTERS[source.folder](
                    path.read_bytes() if saved else _fetch(url, pinned)
                )
                contents |= {table: csv_text(made[table.stem]).encode() for table in wanted}
        elif not path.exists():
            contents[path] = _fetch(url, pinned)
        elif not saved:
            raise InputError(
                f"{path} differs from the pinned file. It is not overwritten: move it."
            )
    return contents


def _fetch(url: str, pinned: str) -> bytes:
    try:
        response = requests.get(url, timeout=60)
        response.raise_for_status()
    except requests.RequestException as error:
        raise InputError(f"Could not download {url}: {error}") from error
    if sha256(response.content).hexdigest() != pinned:
        raise InputError(f"{url} arrived damaged (its SHA-256 is wrong). Try again.")
    return response.content


def locate(folder: str | Path | None, name: str) -> Path:
    """One data set's folder, inside `folder` or else the one that the variable OPEN_DATA names.

    Without that data set, the analysis is skipped. A folder that holds none of them is a mistake.
    """
    given = folder or os.environ.get("OPEN_DATA")
    if not given:
        raise NoPublicData(f"This needs the public data: {HOW}, and set OPEN_DATA to that folder.")
    root = user_path(given)
    if (root / name).is_dir():
        return root / name
    if not any((root / source.folder).is_dir() for source in SOURCES):
        raise InputError(f"There is no public data in {given}: {HOW}.")
    raise NoPublicData(f"Your copy of the public data lacks {name}: {HOW}.")


def read_columns(
    folder: str | Path | None, file: str, kinds: Mapping[str, type], **layout: Any
) -> pd.DataFrame:
    """The columns `kinds` of one public file, and no others. A local copy may have any hash."""
    data_set, name = file.split("/")
    path = locate(folder, data_set) / name
    if not path.is_file():
        raise InputError(f"{path} is missing: {HOW}.")
    try:
        table = pd.read_csv(
            path,
            usecols=list(kinds),
            dtype=dict(kinds),
            na_filter=False,  # so that an empty number is an error, and NA is a name
            encoding_errors="replace",  # free text that we do not read
            **layout,
        )
    except ValueError as error:
        raise InputError(f"{path} is not the expected table: {error}") from error
    if table.empty:
        raise InputError(f"{path} has no rows.")
    return table


def require_rows(table: pd.DataFrame, keys: list[str], rows: int, file: str) -> None:
    """Refuse a copy that was cut off or joined to itself."""
    wrong = (table.groupby(keys).size() != rows).sum()
    if wrong:
        raise InputError(
            f"{file} should have {rows} rows for each {' and '.join(keys)}; {wrong} do not."
        )


def _convert_dynamic_function(original: bytes) -> Tables:
    samples = _read(original, ["name", "seaName", "sample_num", "x", "t"])
    samples["name"] = [f"p{k + 1:03}" for k in pd.factorize(samples["name"])[0]]
    return {"function_020samples": samples}


def _convert_jones2018(original: bytes) -> Tables:
    """A study's four tables. The original has no header, and its tenth column is JSON."""
    tables: dict[str, list[dict]] = defaultdict(list)
    for number, text in enumerate(_read(original, [9], header=None)[9], start=1):
        for name, rows in _session(number, json.loads(text)).items():
            tables[name] += [{"participant": number, **row} for row in rows]
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def _session(participant: int, session: dict[str, Any]) -> dict[str, list[dict]]:
    # The screen showed features a, b and c. Which had which weight differed between people.
    order = [session[f"condition_features_weigth_{weight}"][-1] for weight in (6, 3, 1)]

    def card(key: str, columns: list[str] = FEATURES) -> dict[str, int]:
        """A card reads a;b;c;outcome;picture."""
        values = dict(zip("abc", session[key].split(";"), strict=False))
        return {column: int(values[letter]) for column, letter in zip(columns, order, strict=True)}

    def numbered(stem: str, ending: str) -> list[str]:
        keys = (f"{stem}_{n}_" for n in range(1, len(session)))
        return [key for key in keys if key + ending in session]

    learning = [
        {"trial": trial, **card(key + "card"), "outcome": int(session[key + "card"].split(";")[3])}
        for trial, key in enumerate(numbered("training_revealed", "card"), start=1)
    ]
    estimates = [
        {"trial_type": kind, **card(key + "card"), "estimate": session[key + "estimated_criterion"]}
        for kind in ("recall", "interpolation", "extrapolation")
        for key in numbered(f"test_estimation_{kind}", "card")
    ]
    pairs = [
        {
            **card(key + "card_a", LEFT),
            **card(key + "card_b", RIGHT),
            "choice": "left"
            if session[key + "chosen_card"] == session[key + "card_a"]
            else "right",
        }
        for key in numbered("test_comparison", "card_a")
    ]
    ranking = {n: session[f"ranking_task_feature_{n}"][-1] for n in (1, 2, 3)}
    person = {
        "learning_type": session["condition_training_type"],
        "function_type": "linear",
        "horizon": len(learning),
        "first_test": session["condition_tests_order_1"],
        "check_attempts": session["instructions_check_attempts_counter"],
        "repeat_worker": int(participant in SECOND_SESSIONS),
        "screen_order": "".join(order),
        **{f"rank_{n}": FEATURES[order.index(letter)] for n, letter in ranking.items()},
    }
    return {"participants": [person], "learning": learning, "estimates": estimates, "pairs": pairs}


def _convert_wu2020(original: bytes) -> Tables:
    """The choices and judgements of the people who finished both tasks."""
    tasks = {"spatial": "grid_experimentData", "conceptual": "gabor_experimentData"}
    table = _read(original, ["id", "environment", "scenario", "completed", *tasks.values()])
    people, choices, judgements = [], [], []
    for row in table[table["completed"] == "2"].to_dict("records"):
        environment = ["rough", "smooth"][int(row["environment"])]
        people.append((row["id"], environment, list(tasks)[int(row["scenario"])]))
        for task, column in tasks.items():
            played = json.loads(row[column])
            for r, t in product(range(10), range(20)):
                seen = [played[f"{axis}collect"][r][t] for axis in "xyz"]
                choices.append((row["id"], task, r + 1, t + 1, *seen))
            for judged in played["bonusCollect"]["bonusStimuli"]:
                answer = [judged[key] for key in ("x", "y", "givenValue", "howCertain")]
                judgements.append((row["id"], task, *answer))
    return {
        "participants": pd.DataFrame(people, columns=["participant", "environment", "first_task"]),
        "choices": pd.DataFrame(
            choices, columns=["participant", "task", "round", "trial", "x", "y", "outcome"]
        ),
        "judgements": pd.DataFrame(
            judgements, columns=["participant", "task", "x", "y", "estimate", "confidence"]
        ),
    }


def _read(original: bytes, columns: list, **layout: Any) -> pd.DataFrame:
    """As text, so that no digit changes. The columns that we skip may be in any encoding."""
    text = {"dtype": str, "na_filter": False, "encoding_errors": "replace"}
    return pd.read_csv(io.BytesIO(original), usecols=columns, **text, **layout)


CONVERTERS = {
    "dynamic-function": _convert_dynamic_function,
    "jones2018": _convert_jones2018,
    "wu2020": _convert_wu2020,
}
