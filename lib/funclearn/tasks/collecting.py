"""Turn a folder of records into a study, and account for every file in it."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from funclearn.errors import InputError
from funclearn.files import write_csv
from funclearn.files.folders import new_folder
from funclearn.resources import user_path
from funclearn.tasks.records import BadRecord, Record, read_record
from funclearn.tasks.tabulating import tabulate


class Entry(NamedTuple):
    """What became of one file."""

    file: str
    used: bool
    task: str = ""
    participant: str = ""
    note: str = ""


@dataclass(frozen=True, repr=False)
class Collection:
    """The study that `collect` wrote, and an entry for each file that it read."""

    study: Path
    entries: list[Entry]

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
        return "\n".join(lines)


def collect(records: str | Path, study: str | Path) -> Collection:
    """Read every file under the folder `records`, and write the new folder `study`.

    Damaged records and duplicates are left out and named. Of several games on one link the first
    counts, since a later one may be by someone who knew the answers.
    """
    records, study = user_path(records), user_path(study)
    if not records.is_dir():
        raise InputError(f"There is no folder of records at {records}.")
    if study.resolve().is_relative_to(records.resolve()):
        raise InputError(f"{study} is inside the folder of records. Name a new folder outside it.")
    sound, entries = _read_all(records)
    entries = sorted(entries + _choose(sound))
    chosen = [(entry.participant, sound[entry.file]) for entry in entries if entry.used]
    if not chosen:
        raise InputError("\n".join([f"No usable record in {records}.", *_remarks(entries)]))
    tables = tabulate(sorted(chosen, key=lambda pair: (len(pair[0]), pair[0])))
    with new_folder(study) as draft:
        for name, table in (tables | {"records": pd.DataFrame(entries)}).items():
            write_csv(table, draft / f"{name}.csv")
    return Collection(study, entries)


def _read_all(folder: Path) -> tuple[dict[str, Record], list[Entry]]:
    sound, refused = {}, []
    for file in folder.rglob("*"):
        relative = file.relative_to(folder)
        if any(part.startswith(".") for part in relative.parts):
            continue
        # Participants name these files, and the names go to a terminal.
        name = relative.as_posix() if str(relative).isprintable() else ascii(relative.as_posix())
        if not file.is_dir():
            try:
                sound[name] = read_record(file)
            except BadRecord as bad:
                refused.append(Entry(name, used=False, note=bad.reason))
        elif file.is_symlink():
            note = "a link to a folder, which is not followed; copy its files in to use them"
            refused.append(Entry(name, used=False, note=note))
        elif not os.access(file, os.R_OK | os.X_OK):
            refused.append(Entry(name, used=False, note="a folder that you may not read"))
    return sound, refused


def _choose(sound: dict[str, Record]) -> list[Entry]:
    """Use one record for each task and participant."""
    seeds = {record["seed"] for record in sound.values() if record["participant"]}
    first: dict[tuple[str, str], str] = {}
    entries = []
    # The shorter name is the original: browsers add " (1)" to a copy.
    for file in sorted(sound, key=lambda file: (sound[file]["started"], len(file), file)):
        record = sound[file]
        key = record["task"], _participant(record, several_seeds=len(seeds) > 1)
        earlier = first.setdefault(key, file)
        if earlier == file:
            restarted = record["participant"] and record["restarts"]
            note = "this link had been begun before in the same browser" if restarted else ""
        elif record == sound[earlier]:
            note = f"duplicate: a copy of {earlier}"
        else:
            note = f"duplicate: other answers for participant {key[1]}, after those in {earlier}"
        entries.append(Entry(file, earlier == file, *key, note))
    return entries


def _participant(record: Record, several_seeds: bool) -> str:
    if record["participant"] is None:
        return f"visitor-{record['id']}"
    # Every experiment has a participant 1.
    return f"seed{record['seed']}-" * several_seeds + record["participant"]


def _remarks(entries: list[Entry]) -> list[str]:
    return [f"{'Used' if e.used else 'Left out'} {e.file}: {e.note}" for e in entries if e.note]
