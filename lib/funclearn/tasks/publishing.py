"""Write the tasks as static pages, and the list of links that stays with the researcher."""

import json
import re
import shutil
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd

from funclearn.datasets.doozandeh import SCALE
from funclearn.errors import InputError
from funclearn.files import write_csv
from funclearn.files.writing import new_folder
from funclearn.resources import EXPERIMENT, user_path
from funclearn.study import design
from funclearn.study.design import Functions
from funclearn.tasks.conditions import (
    LEARNING_TYPES,
    PAPER,
    TESTS,
    Conditions,
    assign,
    choose_conditions,
)
from funclearn.tasks.confidence_design import PREDICT_ABOVE, RATING_RANGE, confidence_trials
from funclearn.tasks.online import HASH_BYTES, HASH_ROUNDS, DataPipe, check_address, private_file
from funclearn.tasks.records import CURRENCY, FORMAT, TASKS, VERSION, checksum


@dataclass(frozen=True, repr=False)
class Experiment:
    """What `write_experiment` wrote. Online, `links` is None and everyone has the same link."""

    folder: Path
    entry: str
    links: Path | None
    counter_size: int | None

    def __repr__(self) -> str:
        lines = [f"The pages are in {self.folder}. Put that folder, and no more, on a web host."]
        if self.links:
            lines.append(f"{self.links} has each person's link and condition. Keep it private.")
            return "\n".join(lines)
        lines.append("In DataPipe, turn data collection on.")
        lines.append("Turn data validation, Psych-DS metadata and the session limit off.")
        if self.counter_size:
            lines.append(f"Turn condition assignment on, with {self.counter_size} conditions.")
        lines.append(f"Everyone's link is {self.entry}?PROLIFIC_PID={{{{%PROLIFIC_PID%}}}}")
        lines.append(f"Try it first with {self.entry}?participant=test")
        return "\n".join(lines)


def write_experiment(
    folder: str | Path,
    participants: int = 720,
    seed: int = 1,
    *,
    tasks: Sequence[str] | None = None,
    functions: Functions | None = None,
    horizons: Collection[int] = design.HORIZONS,
    learning_types: Collection[str] = LEARNING_TYPES,
    consent: str | None = None,
    host: str | None = None,
    links: str | Path | None = None,
    datapipe: DataPipe | None = None,
    currency: str = "USD",
) -> Experiment:
    """Write the pages into a new or empty folder, whose entry is `index.html`.

    The list of `participants` links goes to the file `links`, by default `FOLDER-links.csv` beside
    the folder. With `datapipe` there is one link and no list, and `tasks` are played in their
    order. `tasks` defaults to both with a list, and to the monster game online.

    The conditions cross `functions`, given as to `simulate_study`, with `horizons` and
    `learning_types`. `consent` is plain text, and `host` the address that the folder will have.
    The bonus has the paper's amounts in any `currency`.
    """
    folder = user_path(folder)
    tasks = list(tasks or (["monsters"] if datapipe else TASKS))
    if not set(tasks) <= set(TASKS) or len(set(tasks)) < len(tasks):
        raise InputError(f"The tasks must be monsters, confidence or both, not {tasks!r}.")
    if consent is not None and not consent.strip():
        raise InputError("The consent text is empty.")
    if not re.fullmatch(CURRENCY, currency := currency.upper()):
        raise InputError(f"The currency must be a code such as USD or GBP, not {currency!r}.")
    if datapipe and links:
        raise InputError("With DataPipe everyone has the same link, so there is no list of links.")
    entry = _entry(host, secure=bool(datapipe))
    conditions = choose_conditions(functions, horizons, learning_types)
    cells = len(conditions.groups) * len(TESTS)
    assignments = assign(cells if datapipe else participants, seed, conditions.groups)

    script = design_script(assignments, seed, conditions, tasks, consent, datapipe, currency)
    with new_folder(folder) as draft:
        _write_pages(draft, script, tasks, datapipe)
        listed = None if datapipe else _write_links(assignments, entry, folder, links)
    return Experiment(folder, entry, listed, cells if datapipe and "monsters" in tasks else None)


def write_demo(folder: Path) -> None:
    """The paper's tasks for visitors to try, with no list of links."""
    with new_folder(folder) as draft:
        _write_pages(draft, design_script(assign(720, 1), 1, PAPER, TASKS), TASKS)


def _entry(host: str | None, secure: bool) -> str:
    if host is None:
        return "index.html"
    check_address("The host", host, secure)
    if "?" in host or "#" in host:
        raise InputError(f"The host is the folder's address, without ? or #, not {host!r}.")
    return f"{host.removesuffix('/index.html').rstrip('/')}/index.html"


def _write_pages(
    folder: Path, script: str, tasks: Sequence[str], datapipe: DataPipe | None = None
) -> None:
    for file in [*EXPERIMENT.glob("*.css"), *EXPERIMENT.glob("*.js")]:
        shutil.copyfile(file, folder / file.name)
    (folder / "design.js").write_text(script, encoding="utf-8")
    for name in ["index", *tasks]:
        page = (EXPERIMENT / f"{name}.html").read_text(encoding="utf-8")
        if datapipe:  # the browser lets the pages reach this one address, and otherwise none
            service = urlsplit(datapipe.service)
            page = page.replace("src 'none'", f"src {service.scheme}://{service.netloc}")
        (folder / f"{name}.html").write_text(page, encoding="utf-8")


def _write_links(
    assignments: pd.DataFrame, entry: str, folder: Path, file: str | Path | None
) -> Path:
    file = private_file(folder, "links.csv", file)
    links = assignments.drop(columns="shuffle")
    links.insert(1, "link", f"{entry}?participant=" + links["participant"])
    if file.exists():
        # A list that only repeats or extends the old one loses nothing.
        text = links.to_csv(index=False, lineterminator="\n")
        if not text.encode().startswith(file.read_bytes()):
            raise InputError(f"{file} holds another list, and nothing is overwritten. Move it.")
        file.unlink()
    file.parent.mkdir(parents=True, exist_ok=True)
    write_csv(links, file)
    return file


def design_script(
    assignments: pd.DataFrame,
    seed: int,
    conditions: Conditions,
    tasks: Sequence[str],
    consent: str | None = None,
    datapipe: DataPipe | None = None,
    currency: str = "USD",
) -> str:
    consent = consent and "\n".join(consent.splitlines())
    cells = [(*group, test) for group in conditions.groups for test in TESTS]
    fields = list(assignments.columns.drop(["participant", "shuffle"]))
    horizons = sorted({group.horizon for group in conditions.groups})
    sections: dict[str, dict[str, object]] = {
        "RECORD": {
            "format": FORMAT,
            "version": VERSION,
            "seed": int(seed),
            "design": None if conditions == PAPER else checksum(asdict(conditions)),
        },
        "STUDY": {
            "tasks": list(tasks),
            "consent": consent and {"text": consent, "checksum": checksum({"text": consent})},
            "datapipe": datapipe
            and asdict(datapipe) | {"hashRounds": HASH_ROUNDS, "hashBytes": HASH_BYTES},
        },
        "MONSTERS": {
            "featureNames": design.FEATURE_NAMES,
            "featureRange": design.FEATURE_RANGE,
            "outcomeRange": design.OUTCOME_RANGE,
            "learningCards": design.LEARNING_CARDS,
            "extrapolationCards": design.EXTRAPOLATION_CARDS,
            "pairs": design.PAIRS,
            "trialCounts": {horizon: design.trial_counts(horizon) for horizon in horizons},
            "estimateCents": sorted(design.ESTIMATE_CENTS.items()),
            "pairCents": design.PAIR_CENTS,
            "currency": currency,
            "cells": [dict(zip(fields, cell, strict=True)) for cell in cells],
            "paperFunctions": list(design.FUNCTIONS),
            "outcomes": conditions.outcomes,
        },
        "CONFIDENCE": {
            "scale": SCALE,
            "ratingRange": RATING_RANGE,
            "predictAbove": PREDICT_ABOVE,
            "trials": confidence_trials(),
        },
        "ASSIGNMENTS": {
            participant: [cells.index(tuple(cell)), shuffle]
            for participant, *cell, shuffle in assignments.itertuples(index=False)
        },
    }
    script = "// Written by `funclearn experiment` from the library's design. Do not edit.\n"
    for name, section in sections.items():
        lines = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in section.items())
        script += f"\nconst {name} = {{\n{lines}}};\n"
    return script
