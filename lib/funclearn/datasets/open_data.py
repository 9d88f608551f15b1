"""Other researchers' public data: where it comes from, and where a local copy is.

The project holds none of it. The download is the library's only use of the network.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd
import requests

from funclearn.datasets import originals
from funclearn.errors import InputError, NoPublicData
from funclearn.files.writing import csv_text
from funclearn.resources import user_path

HOST = "https://raw.githubusercontent.com"
HOW = "download it with `make open-data` or `funclearn open-data DIR`"


@dataclass(frozen=True)
class Source:
    folder: str  # ours
    address: str  # theirs: owner/repository/commit/folder
    files: Mapping[str, str]  # name: SHA-256
    # An original that identifies people is never saved. These tables are made from it instead.
    convert: Callable[[bytes], Mapping[str, pd.DataFrame]] | None = None
    tables: Sequence[str] = ()


SOURCES = (
    Source(
        "dynamic-function",
        "the-infiltrator/Dynamic-Function/80b1162a5dd70c0d20af060db1603e5056a14029",
        {
            "function_020samples.csv": (
                "cd285cb50b0a07a242758960fd87e685ff51022047f116e58c979da7f30bbcfc"
            )
        },
        originals.convert_dynamic_function,
        ["function_020samples"],
    ),
    Source(
        "jones2018",
        "ericschulz/MTT/71e2475c02fff6c35aeac199a19d0009c70a3019",
        {"mtt_data.csv": "1ee61f48fe15a9d326e53cf9d29e2692f3b081bf6a18050b327513616fc0341b"},
        originals.convert_jones2018,
        ["participants", "learning", "estimates", "pairs"],
    ),
    Source(
        "wu2020",
        "charleywu/cognitivemaps/75b6c57dbc19f98f40d9acca518e1e9a51c3fc75/experimentData",
        {"full.csv": "13dd29261956d3d2e45558e9f60b439d8d980971e1467763105680d6690c908f"},
        originals.convert_wu2020,
        ["participants", "choices", "judgements"],
    ),
    Source(
        "seitz2024",
        "FlorianSeitz/identifying-similarity-and-rule-based-processes-in-quantitative-judgments/"
        "51af086113913d74a9179851d9f608ddba708fb1/data/processed",
        {
            "experiment1-behavioral.csv": (
                "5b3e730cd59c90f2208bc84c252912d5779cc881bd7698030f75fdc7f91b7a3f"
            ),
            "experiment2-behavioral.csv": (
                "014e0a6e12d442cd6e889688c20d9c0d3b281ebe37a34497658b15f60e7a9d98"
            ),
        },
    ),
    Source(
        "kwg",
        "ericschulz/kwg/912d1a4f037418792174e51b8d527f86cfdb55c0/B_Data",
        {
            "kwgdata.csv": "904acfdbd3ca8e79fd5d6119511b16ce87db669f855f1e71255145df301d7532",
            "rbfucb.csv": "7347815809f3a4a0685ae1849f493d9c7bc15ea85c907bcf6a5af762fe83583b",
            "rbfgreedymean.csv": "2018a2bd448688ba66fa0449f384f82d7786c85665e97e8dbceb201aab0d1691",
            "rbfgreedyvariance.csv": (
                "46ee530e5fbd002d5f17f162a7addc9462e684a64c517bb2b95b1906057736dc"
            ),
        },
    ),
    Source(
        "function-estimation",
        "knowlabUnimelb/FUNCTION_ESTIMATION/f1f95622d9b446c8aff6d0e5f8df84b1780e9acd/summary_data",
        {
            "function_estimation_stimuli.dat": (
                "bba97809992f3be010163dced612644d2ddad588aa2a3743fbd16d6519ed1ea2"
            ),
            "function_estimation_responses.dat": (
                "5dc83cd8e667812bacdd6b49001ecc68136abe9e54f469799cae62403bf6042a"
            ),
        },
    ),
)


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
        if source.convert:
            # An earlier download may have saved the original under its table's name.
            if wanted := [t for t in tables if not t.exists() or (saved and t == path)]:
                made = source.convert(path.read_bytes() if saved else _fetch(url, pinned))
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
