"""Turn records into a study, and account for every file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from funclearn.errors import InputError
from funclearn.files import write_csv
from funclearn.files.folders import new_folder
from funclearn.resources import user_path
from funclearn.study import read_study
from funclearn.tasks.choosing import Entry, choose
from funclearn.tasks.online import DataPipe
from funclearn.tasks.payments import Recruit, earlier_payments, read_recruits, write_payments
from funclearn.tasks.records import Record
from funclearn.tasks.returned_files import is_zip, returned_files
from funclearn.tasks.tabulating import assigned_by, tabulate


@dataclass(frozen=True, repr=False)
class Collection:
    """The study that `collect` wrote, an entry for each file that it read, and what it noticed."""

    study: Path
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)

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
    """Read every file in `records`, a folder or a zip, and write the new folder `study`.

    Damaged records and duplicates are left out and named. Of several games by one person the first
    finished counts, since in a later one they may have known the answers.

    Given the file of the recruiter's `ids` and the pages' `datapipe`, it leaves out people whose
    status is returned or rejected, and writes `STUDY-payments.csv` and `STUDY-bulk-payments.csv`
    beside the study. The bulk list has nobody from an earlier one there, or from the files `paid`.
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
            earlier = earlier_payments(study, judged, recruits, [user_path(file) for file in paid])
            notes += write_payments(study, judged, bonuses, recruits, earlier)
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
    if any(record.get("id_hash") for record in used) and not any(
        r.status for r in recruits.values()
    ):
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
