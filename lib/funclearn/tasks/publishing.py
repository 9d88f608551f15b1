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
from funclearn.tasks.conditions import LEARNING_TYPES, TESTS, Conditions, assign, choose_conditions
from funclearn.tasks.confidence_design import PREDICT_ABOVE, RATING_RANGE, confidence_trials
from funclearn.tasks.online import HASH_BYTES, HASH_ROUNDS, DataPipe, check_address, private_file
from funclearn.tasks.records import CURRENCY, FORMAT, TASKS, VERSION, checksum


@dataclass(frozen=True, repr=False)
class Experiment:
    """What `write_experiment` wrote. Printing it says what to do next.

    Attributes
    ----------
    folder : Path
        The pages.
    entry : str
        The address of their first page.
    links : Path or None
        The private list of links. Online, everyone has the same link and there is no list.
    counter_size : int or None
        The number of conditions to enter in DataPipe, for an online monster game.
    """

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
    """Write the tasks as static web pages, and a private list of each participant's link.

    Parameters
    ----------
    folder : str or Path
        A new or empty folder. Its entry will be `index.html`.
    participants : int
        How many links to list.
    seed : int
        It decides each link's condition and shuffles.
    tasks : sequence of str, optional
        "monsters", "confidence" or both. The default is both, and online the monster game alone.
        Online they are played in this order.
    functions : mapping, optional
        Your own, as for `simulate_study`. They are crossed with the next two.
    horizons : collection of int
        The numbers of cards to see, from 0 to 27.
    learning_types : collection of str
        "active", "passive" or both.
    consent : str, optional
        Plain text that people must agree to first.
    host : str, optional
        The address that the folder will have.
    links : str or Path, optional
        The file for the list. The default is `FOLDER-links.csv`, beside the folder.
    datapipe : DataPipe, optional
        Collects the records online. There is then one link and no list.
    currency : str
        A code such as GBP. The bonus has the paper's amounts in any currency.

    Returns
    -------
    Experiment

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as place:
    ...     written = write_experiment(f"{place}/pages", participants=4, horizons=[5])
    ...     pd.read_csv(written.links)["link"].tolist()[:2]
    ['index.html?participant=1', 'index.html?participant=2']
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
        _write_pages(draft, script, tasks, datapipe.service if datapipe else "")
        listed = None if datapipe else _write_links(assignments, entry, folder, links)
    return Experiment(folder, entry, listed, cells if datapipe and "monsters" in tasks else None)


def write_demo(folder: Path) -> None:
    """The paper's tasks for visitors to try, with no list of links."""
    with new_folder(folder) as draft:
        _write_pages(draft, design_script(assign(720, 1), 1, choose_conditions(), TASKS), TASKS)


def _entry(host: str | None, secure: bool) -> str:
    if host is None:
        return "index.html"
    check_address("The host", host, secure)
    if "?" in host or "#" in host:
        raise InputError(f"The host is the folder's address, without ? or #, not {host!r}.")
    return f"{host.removesuffix('/index.html').rstrip('/')}/index.html"


def _write_pages(folder: Path, script: str, tasks: Sequence[str], service: str = "") -> None:
    for file in [*EXPERIMENT.glob("*.css"), *EXPERIMENT.glob("*.js")]:
        shutil.copyfile(file, folder / file.name)
    (folder / "design.js").write_text(script, encoding="utf-8")
    for name in ["index", *tasks]:
        page = (EXPERIMENT / f"{name}.html").read_text(encoding="utf-8")
        if service:  # the browser lets the pages reach this one address, and otherwise none
            page = page.replace("src 'none'", "src {}://{}".format(*urlsplit(service)))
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
            "design": None if conditions == choose_conditions() else checksum(asdict(conditions)),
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
