"""Online studies: DataPipe, the hash that stands for a recruiter's id, and whom to pay what."""

import hashlib
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import pandas as pd

from funclearn.errors import InputError
from funclearn.files import BadInput, cells, write_csv
from funclearn.files.cells import open_workbook
from funclearn.files.table_reader import plain_name, scan_table
from funclearn.files.writing import csv_text, unprotect
from funclearn.parallel import progress
from funclearn.resources import user_path
from funclearn.tasks.records import Entry, Record

SERVICE = "https://pipe.jspsych.org"
HASH_ROUNDS = 100_000  # so that guessing ids is slow
HASH_BYTES = 16

_PLACE = r"(:[0-9]+)?([/?#]\S*)?"
# Browsers hash only on a secure page, and treat the computer's own addresses as secure.
_SECURE = re.compile(rf"(https://[\w.-]+|http://(localhost|127\.0\.0\.1)){_PLACE}", re.ASCII)
_ANY = re.compile(rf"https?://[\w.-]+{_PLACE}", re.ASCII)
ID_COLUMNS = ["Participant id", "PROLIFIC_PID", "participant", "id"]
WITHDRAWN = ["RETURNED", "REJECTED"]
TABLE, BULK = "payments.csv", "bulk-payments.csv"

type Judged = list[tuple[Entry, Record]]


def check_address(what: str, address: str, secure: bool) -> None:
    if not (_SECURE if secure else _ANY).fullmatch(address):
        raise InputError(f"{what} must be an address that starts with https://, not {address!r}.")


def plain_id(recruiters_id: str) -> str:
    """The same for one id, however it was typed."""
    return normalize("NFC", recruiters_id).lower()


@dataclass(frozen=True)
class DataPipe:
    """Where the pages send each record, and where the person goes afterwards.

    Parameters
    ----------
    experiment : str
        The experiment ID that DataPipe shows.
    completion_url : str, optional
        Where people go once their record is stored. In it, `{id}` stands for the person's id.
    service : str
        DataPipe's address, which a stand-in can replace.
    """

    experiment: str
    completion_url: str | None = None
    service: str = SERVICE

    def __post_init__(self) -> None:
        if not re.fullmatch("[A-Za-z0-9_-]+", self.experiment):
            wanted = "DataPipe's experiment ID, of letters and digits"
            raise InputError(f"Give {wanted}, not {self.experiment!r}.")
        check_address("DataPipe's address", self.service, secure=True)
        if self.completion_url is not None:
            check_address("The completion URL", self.completion_url, secure=False)

    def hash_id(self, recruiters_id: str) -> str:
        """The hash that stands for a person in their records.

        It is PBKDF2, as the pages compute it. The salt is the experiment ID, which no record holds.

        Parameters
        ----------
        recruiters_id : str
            Such as a Prolific ID, in either case.

        Returns
        -------
        str
            32 hexadecimal digits.
        """
        salt = self.experiment.encode()
        secret = plain_id(recruiters_id).encode()
        return hashlib.pbkdf2_hmac("sha256", secret, salt, HASH_ROUNDS, HASH_BYTES).hex()


class Recruit(NamedTuple):
    id: str
    status: str = ""

    @property
    def withdrawn(self) -> bool:
        return self.status in WITHDRAWN


def read_ids(file: Path) -> list[Recruit]:
    """The people in a recruiter's table, or in a single column, which needs no heading."""
    rows = _rows(file)
    filled = [cell for row in rows for cell in row]
    if any(map(_is_id_heading, filled)):
        columns = dict.fromkeys(ID_COLUMNS, "id")
        table, problems = scan_table(
            file, {"id": str}, {"status": str}, columns, may_be_empty=["id", "status"]
        )
        if problems:
            raise BadInput(problems)
        table = table[table["id"] != ""].reindex(columns=["id", "status"], fill_value="")
        return list(map(Recruit, table["id"], table["status"].str.upper()))
    if max(map(len, rows), default=0) != 1:
        raise InputError(f"Put one id on each line of {file}, or name their column `id`.")
    return list(map(Recruit, filled))


def read_recruits(file: Path, datapipe: DataPipe) -> dict[str, Recruit]:
    """Each person in the recruiter's list, by the hash of their id."""
    people = read_ids(file)
    recruits: dict[str, Recruit] = {}
    for person in progress(people, "Matching ids", len(people)):
        digest = datapipe.hash_id(person.id)
        # Of two rows for one person, an approval is final, and a withdrawal outranks the rest.
        rows = [person, recruits.get(digest, person)]
        recruits[digest] = max(rows, key=lambda row: (row.status == "APPROVED", row.withdrawn))
    return recruits


def read_paid(file: Path) -> set[str]:
    """The ids in a bulk list, whose lines each hold an id and perhaps an amount."""
    paid = set()
    for number, row in enumerate(_rows(file), 1):
        if row and not (_is_id_heading(row[0]) and len(row) <= 2):
            if not all(re.fullmatch(r"[$£€]?[0-9.,]+", cell) for cell in row[1:]):
                raise InputError(
                    f"{file}, line {number}: expected an id that has been paid and at most an "
                    f"amount, as in a file STUDY-{BULK}."
                )
            paid.add(plain_id(unprotect(row[0])))
    return paid


def _is_id_heading(cell: str) -> bool:
    return plain_name(cell) in map(plain_name, ID_COLUMNS)


def _rows(file: Path) -> list[list[str]]:
    """The cells that hold something, row by row."""
    if file.suffix.lower() == ".xlsx":
        with open_workbook(file) as book:
            rows = [row for sheet in book.sheets for row in book.rows(sheet)]
    else:
        marks = "".join(cells.SEPARATORS)
        rows = [re.split(f'["{marks}]', line) for line in cells.read_text(file).splitlines()]
    return [[cell.strip() for cell in row if cell.strip()] for row in rows]


def _earlier_payments(
    study: Path, judged: Judged, recruits: dict[str, Recruit], given: list[Path]
) -> dict[str, str]:
    """The name of the earlier list that each id is in: one `given`, or one beside the study."""
    names = {f"online-{record['id']}" for _, record in judged}
    folder, lists = study.resolve().parent, {}
    files = folder.glob(f"[!.]*-{TABLE}")
    stems = {file.name.removesuffix(BULK).removesuffix(TABLE) for file in files}
    for table, bulk in ((folder / f"{s}{TABLE}", folder / f"{s}{BULK}") for s in sorted(stems)):
        # The same people may have been paid for another experiment. Its table names other records.
        if table.is_file() and not any(names.intersection(row) for row in _rows(table)):
            continue
        if bulk.is_file():
            lists[bulk] = read_paid(bulk)
        elif not given:
            raise InputError(
                f"{table} is from an earlier collection, but {bulk.name} is gone. Name whom you "
                "paid with --paid, or delete that table if you paid nobody."
            )
    for file in given:
        lists[file] = read_paid(file)
        # A slip in an id would have that person paid again.
        if unknown := lists[file] - {plain_id(one.id) for one in recruits.values()}:
            raise InputError(f"{file} has {min(unknown)!r}, which is not in the recruiter's list.")
    return {one: file.name for file, ids in lists.items() for one in ids}


def write_payments(
    study: Path, judged: Judged, bonuses: pd.Series, recruits: dict[str, Recruit], paid: list[Path]
) -> list[str]:
    """Write the table and Prolific's list beside the study, and say what they hold."""
    earlier = _earlier_payments(study, judged, recruits, paid)
    table, bulk = private_file(study, TABLE), private_file(study, BULK)
    for file in filter(Path.exists, [table, bulk]):
        raise InputError(
            f"{file} exists, and nothing is overwritten. Keep it, so that nobody is paid twice, "
            "and give the study a new name."
        )
    owed = _owed(judged, bonuses, recruits)
    owed["paid_in"] = [earlier.get(plain_id(one), "") for one in owed["id"]]
    due = owed.query("id != '' and bonus != '0.00' and paid_in == ''")
    write_csv(owed, table)
    bulk.write_bytes(csv_text(due[["id", "bonus"]], header=False).encode())

    games = [record for entry, record in judged if entry.used and entry.task == "monsters"]
    currency = " or ".join(sorted({game.get("currency", "USD") for game in games}))
    withdrawn = Counter(owed.query("status in @WITHDRAWN and finished != 'none'")["status"])
    absent, unlisted = (owed["finished"] == "none").sum(), (owed["id"] == "").sum()
    total = f"{due['bonus'].astype(float).sum():.2f} {currency}".strip()
    return [
        *(f"People left out as {status}, with no bonus: {n:,}." for status, n in withdrawn.items()),
        f"Ids with no record: {absent:,}. Participants whose id is not listed: {unlisted:,}.",
        *(
            f"Taken as paid, because they are in {name}: {n:,}. Pay that list if you have not."
            for name, n in Counter(filter(None, owed["paid_in"])).items()
        ),
        f"Bonuses to pay now: {len(due):,}, in all {total}. They are in {bulk}, for Prolific's "
        "bulk bonus payment.",
        f"{table.name} has a row for everyone. Both files hold the ids, so keep them private.",
    ]


def _owed(judged: Judged, bonuses: pd.Series, recruits: dict[str, Recruit]) -> pd.DataFrame:
    """A row for each recruit, and for each online participant who is not among them."""
    names, done = {}, defaultdict(set)
    for entry, record in judged:
        if digest := record.get("id_hash"):
            names[digest] = entry.participant
            done[digest].add(entry.task)
    rows = []
    for digest in recruits | names:
        name, recruit = names.get(digest, ""), recruits.get(digest, Recruit(""))
        tasks = " and ".join(sorted(done[digest])) or "none"
        rows.append((recruit.id, f"{bonuses.get(name, 0):.2f}", tasks, name, recruit.status))
    return pd.DataFrame(rows, columns=["id", "bonus", "finished", "participant", "status"])


def private_file(folder: Path, name: str, chosen: str | Path | None = None) -> Path:
    """The `chosen` file, or else `FOLDER-name` beside the folder. It never lies in the folder."""
    folder = folder.resolve()
    file = user_path(chosen) if chosen else folder.with_name(f"{folder.name}-{name}")
    if file.resolve().is_relative_to(folder):
        raise InputError(f"{file} is private, so it cannot be in {folder}. Name a file outside it.")
    return file
