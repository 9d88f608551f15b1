"""Which records count, and whose they are."""

from collections.abc import Iterable
from typing import NamedTuple

from funclearn.errors import InputError
from funclearn.tasks.records import Record, true_outcomes


class Entry(NamedTuple):
    """What became of one file."""

    file: str
    used: bool
    task: str = ""
    participant: str = ""
    note: str = ""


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
