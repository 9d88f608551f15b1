"""Write the tasks as static pages, with the library's design as a script that they load."""

import json
import shutil
from itertools import product
from pathlib import Path

import pandas as pd

from funclearn.datasets.doozandeh import SCALE
from funclearn.files import write_csv
from funclearn.files.folders import new_folder
from funclearn.resources import EXPERIMENT
from funclearn.study import design
from funclearn.tasks.assignments import CONDITIONS, TESTS, assign
from funclearn.tasks.confidence_design import PREDICT_ABOVE, RATING_RANGE, confidence_trials
from funclearn.tasks.records import FORMAT, VERSION


def write_experiment(folder: str | Path, participants: int = 720, seed: int = 1) -> None:
    """Write the pages and `links.csv` into a new or empty folder. The entry is `index.html`."""
    assignments = assign(participants, seed)
    links = assignments.drop(columns="shuffle")
    links.insert(1, "link", "index.html?participant=" + links["participant"])
    with new_folder(Path(folder)) as draft:
        for file in EXPERIMENT.iterdir():
            if file.suffix in {".html", ".css", ".js"}:
                shutil.copyfile(file, draft / file.name)
        (draft / "design.js").write_text(design_script(assignments, seed), encoding="utf-8")
        write_csv(links, draft / "links.csv")


def design_script(assignments: pd.DataFrame, seed: int) -> str:
    """A script, not JSON, because a page opened from a file may not fetch another."""
    low, high = design.FEATURE_RANGE
    cards = list(product(range(low, high + 1), repeat=len(design.FEATURES)))
    keys = [",".join(map(str, card)) for card in cards]
    sections = {
        "RECORD": {"format": FORMAT, "version": VERSION, "seed": int(seed)},
        "MONSTERS": {
            "featureNames": design.FEATURE_NAMES,
            "featureRange": design.FEATURE_RANGE,
            "outcomeRange": design.OUTCOME_RANGE,
            "learningCards": design.LEARNING_CARDS,
            "extrapolationCards": design.EXTRAPOLATION_CARDS,
            "pairs": design.PAIRS,
            "trialCounts": {horizon: design.trial_counts(horizon) for horizon in design.HORIZONS},
            "estimateCents": sorted(design.ESTIMATE_CENTS.items()),
            "pairCents": design.PAIR_CENTS,
            "conditions": [condition._asdict() for condition in CONDITIONS],
            "tests": TESTS,
            "outcomes": {
                name: dict(zip(keys, map(round, function(cards)), strict=True))
                for name, function in design.FUNCTIONS.items()
            },
        },
        "CONFIDENCE": {
            "scale": SCALE,
            "ratingRange": RATING_RANGE,
            "predictAbove": PREDICT_ABOVE,
            "trials": confidence_trials(),
        },
        "ASSIGNMENTS": assignments.set_index("participant").to_dict("index"),
    }
    script = "// Written by `funclearn experiment` from the library's design. Do not edit.\n"
    for name, section in sections.items():
        lines = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in section.items())
        script += f"\nconst {name} = {{\n{lines}}};\n"
    return script
