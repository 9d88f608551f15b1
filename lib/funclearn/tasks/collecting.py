"""Turn records into a study, and account for every file."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

import pandas as pd

from funclearn.errors import InputError
from funclearn.files import write_csv
from funclearn.files.writing import new_folder
from funclearn.resources import user_path
from funclearn.study import read_study
from funclearn.tasks.online import DataPipe, Recruit, read_recruits, write_payments
from funclearn.tasks.records import (
    MAX_BYTES,
    Entry,
    Record,
    assigned_by,
    parse_record,
    record_in,
    tabulate,
    true_outcomes,
)

type Returned = Iterator[tuple[str, Record | str]]

MAX_DEPTH = 4  # of zips in zips; a download from Zenodo has 2
MAX_UNPACKED = 500_000_000  # bytes from one zip, with the zips in it

# The last is raised for a password, or for a method of compression that Python lacks.
_ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
_DAMAGED = "is a zip that cannot be read. Download it again, or move it away"


@dataclass(frozen=True, repr=False)
class Collection:
    """What `collect` did. Printing it gives a summary.

    Attributes
    ----------
    study : Path
        The folder that was written.
    entries : list
        What became of each file: its `file`, `used`, `task`, `participant` and `note`.
    notes : list of str
        What could bias the study, and what is owed.
    """

    study: Path
    entries: list[Entry]
    notes: list[str]

    def __repr__(self) -> str:
        used = Counter(entry.task for entry in self.entries if entry.used)
        lines = [
            *_remarks(self.entries),
            f"Used {used.total():,} of {len(self.entries):,} files: {used['monsters']:,} of the "
            f"monster game and {used['confidence']:,} of the confidence task.",
            f"The tables are in {self.study}.",
        ]
        if used["confidence"]:
            lines.append(f"The ratings_file for 06_confidence is {self.study / 'ratings.csv'}.")
        return "\n".join(lines + self.notes)


def collect(
    records: str | Path,
    study: str | Path,
    *,
    ids: str | Path | None = None,
    datapipe: DataPipe | None = None,
    paid: Sequence[str | Path] = (),
) -> Collection:
    """Turn the tasks' records into a study.

    Damaged records and duplicates are left out and named. Of several games by one person the first
    finished counts, since in a later one they may have known the answers.

    Parameters
    ----------
    records : str or Path
        A folder or a zip. Every file in it is read.
    study : str or Path
        A new folder for the tables.
    ids : str or Path, optional
        The recruiter's export, or a list of ids. With it, people whose status is returned or
        rejected are left out, and `STUDY-payments.csv` and `STUDY-bulk-payments.csv` are written
        beside the study.
    datapipe : DataPipe, optional
        The one with which the pages were written. It goes with `ids`.
    paid : sequence of str or Path
        Lists of people who have been paid. The bulk list has nobody from these, or from an
        earlier one beside the study.

    Returns
    -------
    Collection
    """
    records, study = user_path(records), user_path(study)
    if not (records.is_dir() or (records.is_file() and is_zip(records))):
        raise InputError(f"There is no folder of records, or zip of them, at {records}.")
    if study.resolve().is_relative_to(records.resolve()):
        raise InputError(f"{study} is inside the folder of records. Name a new folder outside it.")
    if (ids is None) != (datapipe is None) or (paid and ids is None):
        raise InputError("Payments need both the list of ids and DataPipe's experiment ID.")
    recruits = read_recruits(user_path(ids), datapipe) if ids and datapipe else {}
    unusable, judged = _read_all(records)
    if datapipe and judged and not any(record.get("id_hash") in recruits for _, record in judged):
        raise InputError(
            f"None of the {len(recruits):,} ids has an online record. Check the list, and that "
            f"{datapipe.experiment!r} is the experiment ID with which the pages were written."
        )
    judged = [(_unless_withdrawn(entry, record, recruits), record) for entry, record in judged]
    entries = sorted(unusable + [entry for entry, _ in judged])
    chosen = [(entry.participant, record) for entry, record in judged if entry.used]
    if not chosen:
        raise InputError("\n".join([f"No usable record in {records}.", *_remarks(entries)]))
    tables = tabulate(sorted(chosen, key=lambda pair: (len(pair[0]), pair[0])))
    tables["records"] = pd.DataFrame(entries)
    if any(record.get("id_hash") for _, record in judged):
        tables["records"]["file"] = tables["records"]["file"].map(_without_ids)
    notes = list(_notes([record for _, record in chosen], recruits))
    with new_folder(study) as draft:
        for name, table in tables.items():
            write_csv(table, draft / f"{name}.csv")
        if recruits:
            bonuses = pd.Series()
            if "participants" in tables:
                bonuses = read_study(draft).bonuses().set_index("participant")["bonus"]
            notes += write_payments(study, judged, bonuses, recruits, list(map(user_path, paid)))
    return Collection(study, entries, notes)


def _read_all(source: Path) -> tuple[list[Entry], list[tuple[Entry, Record]]]:
    """An entry for each file that is no sound record, and for each that is."""
    sound, entries = [], []
    for name, content in returned_files(source):
        # Participants name these files, and the names go to a terminal.
        name = name if name.isprintable() else ascii(name)
        if isinstance(content, str):
            entries.append(Entry(name, used=False, note=content))
        else:
            sound.append((name, content))
    return entries, choose(sound)


def _unless_withdrawn(entry: Entry, record: Record, recruits: dict[str, Recruit]) -> Entry:
    recruit = recruits.get(record.get("id_hash", ""))
    if recruit and recruit.withdrawn:
        return entry._replace(used=False, participant="", note=f"its status is {recruit.status}")
    return entry


def _without_ids(file: str) -> str:
    """A file that came back by hand is often named after its sender. Keep only our own naming."""
    ours = re.search(r"(monsters|confidence)-(online|visitor)-[0-9a-f]{12}", file)
    return f"{ours[0]}.json" if ours else "(name withheld)"


def _notes(used: list[Record], recruits: dict[str, Recruit]) -> Iterator[str]:
    """What could bias the study."""
    statuses_known = any(recruit.status for recruit in recruits.values())
    if any(record.get("id_hash") for record in used) and not statuses_known:
        yield "Anyone who withdrew is still in the study. Give Prolific's export with --ids."
    if old := sum(record["version"] == 1 for record in used):
        yield (
            f"Records of version 1: {old:,}. Their slider started at the maximum, which may have "
            "pulled answers up. The column record_version marks them."
        )
    games = [record for record in used if record["task"] == "monsters"]
    if len({game["version"] >= 3 for game in games}) > 1:
        yield (
            "Games from before version 3 had other pairs, and at some horizons fewer estimates. "
            "The column record_version marks them."
        )
    if drawn := sum(assigned_by(game) == "chance" for game in games if game.get("id_hash")):
        yield (
            f"Conditions drawn at random, because DataPipe's counter did not answer: {drawn:,}. "
            "Check that its condition assignment is on."
        )
    counted = [game for game in games if assigned_by(game) == "counter"]
    numbers = [game["counter"] for game in counted]
    size = min((game["counter_size"] for game in counted), default=0)
    highest = max(numbers, default=0)
    wrapped_early = len(set(numbers)) < len(numbers) and highest + 1 < size
    if counted and (wrapped_early or highest >= size):
        yield (
            f"DataPipe's counter ran from 0 to {highest} and not to {size - 1}, so the groups may "
            f"be uneven. Check that its number of conditions is {size}."
        )


def _remarks(entries: list[Entry]) -> list[str]:
    return [f"{'Used' if e.used else 'Left out'} {e.file}: {e.note}" for e in entries if e.note]


def is_zip(file: Path | PurePosixPath) -> bool:
    return file.suffix.lower() == ".zip"


def returned_files(source: Path) -> Returned:
    """Each file's name and content. Hidden files are passed over."""
    root, files = (source, source.rglob("*")) if source.is_dir() else (source.parent, [source])
    for file in files:
        name = file.relative_to(root).as_posix()
        if file != source and _is_hidden(name):
            continue
        if file.is_dir():
            if file.is_symlink():
                yield name, "a link to a folder, which is not followed; copy its files in"
            elif not os.access(file, os.R_OK | os.X_OK):
                yield name, "a folder that you may not read"
        elif is_zip(file):
            yield from _Unpacker().read(file, name)
        else:
            yield name, record_in(file)


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") for part in PurePosixPath(name).parts)


class _Unpacker:
    """Reads one zip in memory. A zip that it cannot read may hold many people, so that stops it."""

    unpacked = 0

    def read(self, file: Path | BytesIO, name: str, depth: int = 1) -> Returned:
        if depth > MAX_DEPTH:
            raise _unread(name, f"lies more than {MAX_DEPTH} zips deep. Unpack the outer ones")
        try:
            archive = ZipFile(file)
        except _ZIP_ERRORS:
            raise _unread(name, _DAMAGED) from None
        with archive:
            for member in archive.infolist():
                if not (member.is_dir() or _is_hidden(member.filename)):
                    yield from self._member(archive, member, f"{name}/{member.filename}", depth)

    def _member(self, archive: ZipFile, member: ZipInfo, name: str, depth: int) -> Returned:
        nested = is_zip(PurePosixPath(name))
        size = member.file_size if nested else min(member.file_size, MAX_BYTES + 1)
        self.unpacked += max(size, 1000)  # so that empty files are limited too
        if self.unpacked > MAX_UNPACKED:
            limit = f"{MAX_UNPACKED // 10**6} MB"
            raise _unread(name, f"takes its zip over {limit} unpacked. Unpack the records yourself")
        try:
            with archive.open(member) as stream:
                content = stream.read(size)
        except _ZIP_ERRORS:
            if nested:
                raise _unread(name, _DAMAGED) from None
            yield name, "damaged in the zip, or locked by a password"
            return
        if nested:
            yield from self.read(BytesIO(content), name, depth + 1)
        else:
            yield name, parse_record(content)


def _unread(name: str, why: str) -> InputError:
    return InputError(f"Nothing was collected, because {name!r} {why}.")


def choose(sound: Iterable[tuple[str, Record]]) -> list[tuple[Entry, Record]]:
    """Use each person's first finished record of each task. `sound` pairs files with records."""
    # The shorter name is the original: browsers add " (1)" to a copy.
    sound = sorted(sound, key=lambda pair: (_finished(pair[1]), len(pair[0]), pair[0]))
    linked = [record for _, record in sound if record["participant"]]
    mixed = len({record["version"] >= 3 for record in linked}) > 1
    experiments = {_experiment(record, mixed) for record in linked}
    online: dict[str, str] = {}
    first: dict[tuple[str, str], tuple[str, Record]] = {}
    entries = []
    for file, record in sound:
        if digest := record.get("id_hash"):
            # Named after a record, so that the study holds nothing derived from an id.
            name = online.setdefault(digest, f"online-{record['id']}")
        elif record["participant"] is None:
            name = f"visitor-{record['id']}"
        else:  # every experiment has a participant 1
            name = f"{_experiment(record, mixed)}-" * (len(experiments) > 1) + record["participant"]
        label = f"record {record['id']}" if digest else file
        earlier, counted = first.setdefault((record["task"], name), (label, record))
        if counted is record:
            restarted = record["participant"] and record["restarts"]
            note = "this link had been begun before in the same browser" if restarted else ""
        elif record == counted:
            note = f"duplicate: a copy of {earlier}"
        else:
            note = f"duplicate: other answers for participant {name}, after those in {earlier}"
            if record["started"] < _finished(counted):
                note += ", but begun before that was finished, so they may have seen both"
        entries.append((Entry(file, counted is record, record["task"], name, note), record))
    _check_functions([(entry.file, record) for entry, record in entries if entry.used])
    return entries


def _finished(record: Record) -> str:
    """Before version 3, a record says only when it was begun."""
    return str(record.get("finished", record["started"]))


def _experiment(record: Record, mixed: bool) -> str:
    """Version 3 changed the conditions, and so what each link of a seed stands for."""
    version = "v3" if mixed and record["version"] >= 3 else None
    return "-".join(filter(None, [f"seed{record['seed']}", record.get("design"), version]))


def _check_functions(used: list[tuple[str, Record]]) -> None:
    """The analyses group people by their function's name, so it must mean one thing."""
    first: dict[str, tuple[str, Record]] = {}
    for file, record in used:
        if record["task"] == "monsters":
            earlier, other = first.setdefault(record["function_type"], (file, record))
            ours, theirs = true_outcomes(record), true_outcomes(other)
            if any(ours[card] != theirs[card] for card in ours.keys() & theirs.keys()):
                raise InputError(
                    f"{earlier} and {file} have different functions named "
                    f"{record['function_type']!r}. Collect the two experiments separately."
                )
