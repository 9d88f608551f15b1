"""From the three originals that hold recruiters' ids or free text, to tables that hold neither.

Each function takes an original in memory, and copies out only the values that it names.
"""

import io
import json
from collections import defaultdict
from itertools import product
from typing import Any

import pandas as pd

from funclearn.study.design import FEATURES
from funclearn.study.schema import LEFT, RIGHT, Tables

SECOND_SESSIONS = (8, 79)  # the rows of the 2018 study whose people had taken part before


def convert_dynamic_function(original: bytes) -> Tables:
    samples = _read(original, ["name", "seaName", "sample_num", "x", "t"])
    samples["name"] = [f"p{k + 1:03}" for k in pd.factorize(samples["name"])[0]]
    return {"function_020samples": samples}


def convert_jones2018(original: bytes) -> Tables:
    """A study's four tables. The original has no header, and its tenth column is JSON."""
    tables: dict[str, list[dict]] = defaultdict(list)
    for number, text in enumerate(_read(original, [9], header=None)[9], start=1):
        for name, rows in _session(number, json.loads(text)).items():
            tables[name] += [{"participant": number, **row} for row in rows]
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def _session(participant: int, session: dict[str, Any]) -> dict[str, list[dict]]:
    # The screen showed features a, b and c. Which had which weight differed between people.
    order = [session[f"condition_features_weigth_{weight}"][-1] for weight in (6, 3, 1)]

    def card(key: str, columns: list[str] = FEATURES) -> dict[str, int]:
        """A card reads a;b;c;outcome;picture."""
        values = dict(zip("abc", session[key].split(";"), strict=False))
        return {column: int(values[letter]) for column, letter in zip(columns, order, strict=True)}

    def numbered(stem: str, ending: str) -> list[str]:
        keys = (f"{stem}_{n}_" for n in range(1, len(session)))
        return [key for key in keys if key + ending in session]

    learning = [
        {"trial": trial, **card(key + "card"), "outcome": int(session[key + "card"].split(";")[3])}
        for trial, key in enumerate(numbered("training_revealed", "card"), start=1)
    ]
    estimates = [
        {"trial_type": kind, **card(key + "card"), "estimate": session[key + "estimated_criterion"]}
        for kind in ("recall", "interpolation", "extrapolation")
        for key in numbered(f"test_estimation_{kind}", "card")
    ]
    pairs = [
        {
            **card(key + "card_a", LEFT),
            **card(key + "card_b", RIGHT),
            "choice": "left"
            if session[key + "chosen_card"] == session[key + "card_a"]
            else "right",
        }
        for key in numbered("test_comparison", "card_a")
    ]
    ranking = {n: session[f"ranking_task_feature_{n}"][-1] for n in (1, 2, 3)}
    person = {
        "learning_type": session["condition_training_type"],
        "function_type": "linear",
        "horizon": len(learning),
        "first_test": session["condition_tests_order_1"],
        "check_attempts": session["instructions_check_attempts_counter"],
        "repeat_worker": int(participant in SECOND_SESSIONS),
        "screen_order": "".join(order),
        **{f"rank_{n}": FEATURES[order.index(letter)] for n, letter in ranking.items()},
    }
    return {"participants": [person], "learning": learning, "estimates": estimates, "pairs": pairs}


def convert_wu2020(original: bytes) -> Tables:
    """The choices and judgements of the people who finished both tasks."""
    tasks = {"spatial": "grid_experimentData", "conceptual": "gabor_experimentData"}
    table = _read(original, ["id", "environment", "scenario", "completed", *tasks.values()])
    people, choices, judgements = [], [], []
    for row in table[table["completed"] == "2"].to_dict("records"):
        environment = ["rough", "smooth"][int(row["environment"])]
        people.append((row["id"], environment, list(tasks)[int(row["scenario"])]))
        for task, column in tasks.items():
            played = json.loads(row[column])
            for r, t in product(range(10), range(20)):
                seen = [played[f"{axis}collect"][r][t] for axis in "xyz"]
                choices.append((row["id"], task, r + 1, t + 1, *seen))
            for judged in played["bonusCollect"]["bonusStimuli"]:
                answer = [judged[key] for key in ("x", "y", "givenValue", "howCertain")]
                judgements.append((row["id"], task, *answer))
    return {
        "participants": pd.DataFrame(people, columns=["participant", "environment", "first_task"]),
        "choices": pd.DataFrame(
            choices, columns=["participant", "task", "round", "trial", "x", "y", "outcome"]
        ),
        "judgements": pd.DataFrame(
            judgements, columns=["participant", "task", "x", "y", "estimate", "confidence"]
        ),
    }


def _read(original: bytes, columns: list, **layout: Any) -> pd.DataFrame:
    """As text, so that no digit changes. The columns that we skip may be in any encoding."""
    text = {"dtype": str, "na_filter": False, "encoding_errors": "replace"}
    return pd.read_csv(io.BytesIO(original), usecols=columns, **text, **layout)
