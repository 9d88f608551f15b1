"""Three public data sets: where they come from, and where a local copy is.

They have no licence, so the project holds none of them. This is its only use of the network.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pooch

from funclearn.errors import InputError, Unsupported
from funclearn.resources import user_path

HOST = "https://raw.githubusercontent.com"
HOW = "download it with `make open-data` or `funclearn open-data DIR`"


@dataclass(frozen=True)
class Source:
    folder: str  # ours
    address: str  # theirs: owner/repository/commit/folder
    files: Mapping[str, str]  # name: SHA-256


SOURCES = (
    Source(
        "dynamic-function",
        "the-infiltrator/Dynamic-Function/80b1162a5dd70c0d20af060db1603e5056a14029",
        {
            "function_020samples.csv": (
                "cd285cb50b0a07a242758960fd87e685ff51022047f116e58c979da7f30bbcfc"
            )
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
    """Fetch the files that `folder` lacks. A file is kept only if its hash is the pinned one."""
    root = user_path(folder)
    for source in sources:
        for name, sha256 in source.files.items():
            _fetch(f"{host}/{source.address}/{name}", sha256, root / source.folder / name)
    return root


def _fetch(url: str, sha256: str, path: Path) -> None:
    # Left to itself, pooch would replace a file whose hash differs.
    if path.is_file() and pooch.file_hash(path) != sha256:
        raise InputError(f"{path} differs from the pinned file, and is not overwritten. Move it.")
    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent)
    except ValueError as error:
        raise InputError(f"{url} arrived damaged (its SHA-256 is wrong). Try again.") from error
    except OSError as error:
        raise InputError(f"Could not download {url}: {error}") from error


def locate(folder: str | Path | None, name: str) -> Path:
    """One data set's folder, inside `folder` or else the one that the variable OPEN_DATA names.

    Without that data set, the analysis is skipped. A folder that holds none of them is a mistake.
    """
    given = folder or os.environ.get("OPEN_DATA")
    if not given:
        raise Unsupported(f"This needs the public data: {HOW}, and set OPEN_DATA to that folder.")
    root = user_path(given)
    if (root / name).is_dir():
        return root / name
    if not any((root / source.folder).is_dir() for source in SOURCES):
        raise InputError(f"There is no public data in {given}: {HOW}.")
    raise Unsupported(f"Your copy of the public data lacks {name}: {HOW}.")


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
