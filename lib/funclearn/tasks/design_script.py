"""The library's design as `design.js`: a script, since a page opened from disk may not fetch."""

import json
from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd

from funclearn.datasets.doozandeh import SCALE
from funclearn.study import design
from funclearn.tasks.assignments import TESTS
from funclearn.tasks.conditions import PAPER, Conditions
from funclearn.tasks.confidence_design import PREDICT_ABOVE, RATING_RANGE, confidence_trials
from funclearn.tasks.online import HASH_BYTES, HASH_ROUNDS, DataPipe
from funclearn.tasks.records import FORMAT, VERSION, checksum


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
