"""Time the models of estimates beside the usual method: one SciPy optimiser for each person, model
and fold, with the same likelihood and bounds.

It uses people from the 2018 study, or simulated ones without the public data. Exits with 1 if a
target is missed.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

import funclearn as fl
from funclearn._fast import Array
from funclearn.datasets import jones2018
from funclearn.estimates.models import ATTENTION, LENGTH_SCALE, MOST_GAIN, NOISE_TO_SIGNAL
from funclearn.parallel import progress
from funclearn.study.design import FEATURES, OUTCOME_RANGE

PEOPLE, COPIES, SPAN, SD_BOUNDS = 30, 30, 4, (0.5, 40)
# Each parameter's start, lowest value and highest value.
LEVEL, SLOPE, GAIN = (20, None, None), (0, None, None), (1, 0, MOST_GAIN)
LOG_ATTENTION = (0, *np.log(np.divide(ATTENTION, [SPAN, 1])))
LOG_SCALE = (0, *np.log(np.multiply(LENGTH_SCALE, SPAN)))
LOG_SD = (np.log(5), *np.log(SD_BOUNDS))


def cpu_seconds[T](work: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def usual_models(seen: Array, outcomes: Array, items: Array) -> dict[str, tuple[Callable, list]]:
    """Each model's predictions and parameters. What no parameter changes is computed once."""
    gaps, u, y = np.abs(items[:, None] - seen), items - 3, outcomes - 20
    among, across = ((seen[:, None] - seen) ** 2).sum(axis=2), (gaps**2).sum(axis=2)
    noise, total = NOISE_TO_SIGNAL**2 * np.eye(len(seen)), u.sum(axis=1)

    def exemplar(log_attention: Array) -> Array:
        similarity = np.exp(-gaps @ np.exp(log_attention))
        return similarity @ y / similarity.sum(axis=1)

    def gp(log_scale: float) -> Array:
        factor = -0.5 / np.exp(2 * log_scale)
        return np.exp(factor * across) @ np.linalg.solve(np.exp(factor * among) + noise, y)

    return {
        "guessing": (lambda p: p[0], [LEVEL]),
        "equal weights": (lambda p: p[0] + p[1] * total, [LEVEL, SLOPE]),
        "linear rule": (lambda p: p[0] + u @ p[1:], [LEVEL, *[SLOPE] * 3]),
        "exemplar": (lambda p: p[0] + p[1] * exemplar(p[2:]), [LEVEL, GAIN, *[LOG_ATTENTION] * 3]),
        "GP": (lambda p: p[0] + p[1] * gp(p[2]), [LEVEL, GAIN, LOG_SCALE]),
        "blend": (
            lambda p: p[0] + u @ p[1:4] + p[4] * exemplar(p[5:]),
            [LEVEL, *[SLOPE] * 3, GAIN, *[LOG_ATTENTION] * 3],
        ),
    }


def usual_fit(predict: Callable, parameters: list, answers: Array) -> float:
    # An answer at an end of the range does not miss a prediction beyond that end.
    least = np.where(answers == OUTCOME_RANGE[1], 0, -np.inf)
    most = np.where(answers == OUTCOME_RANGE[0], 0, np.inf)

    def nll(p: Array) -> float:
        z = np.minimum(np.maximum(answers - predict(p[:-1]), least), most) / np.exp(p[-1])
        return z @ z / 2 + len(z) * (p[-1] + np.log(2 * np.pi) / 2)

    start, low, high = zip(*parameters, LOG_SD, strict=True)
    return minimize(nll, start, method="L-BFGS-B", bounds=list(zip(low, high, strict=True))).fun


def usual_person(learning: pd.DataFrame, estimates: pd.DataFrame) -> list[tuple]:
    """The training nll of each model, with each item left out."""
    seen, outcomes = learning[FEATURES].to_numpy(float), learning["outcome"].to_numpy(float)
    items, answers = estimates[FEATURES].to_numpy(float), estimates["estimate"].to_numpy(float)
    rows = []
    for item in np.unique(items, axis=0):
        kept = (items != item).any(axis=1)
        for name, model in usual_models(seen, outcomes, items[kept]).items():
            rows.append((name, *item, usual_fit(*model, answers[kept])))
    return rows


def ours(learning: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    return fl.compare_estimate_models(
        learning, estimates, FEATURES, OUTCOME_RANGE, sd_bounds=SD_BOUNDS, quiet=True
    ).folds


def copies(table: pd.DataFrame) -> pd.DataFrame:
    names = table["participant"].astype(str)
    return pd.concat(table.assign(participant=names + f" {i}") for i in range(COPIES))


def main() -> int:
    try:
        study, whose = jones2018.load(), "the 2018 study"
    except fl.Unsupported:
        study, whose = fl.simulate_study(seed=1), "the simulated study"
    everyone = study.participants.query("horizon == 22")["participant"]
    people = everyone.sample(PEOPLE, random_state=0)
    tables = [t[t["participant"].isin(people)] for t in (study.learning, study.estimates)]

    # In turns, so that a busy machine slows both alike.
    folds, slow, fast, rows = ours(*tables), 0.0, [], []
    for i, person in enumerate(progress(people, "Usual")):
        seconds, own = cpu_seconds(
            partial(usual_person, *(t[t.participant == person] for t in tables))
        )
        slow, rows = slow + seconds, rows + [(person, *row) for row in own]
        if i % 5 == 0:
            fast.append(cpu_seconds(partial(ours, *tables))[0])
    usual = pd.DataFrame(rows, columns=["participant", "model", *FEATURES, "usual"])
    both = folds.merge(usual, validate="one_to_one")
    worse, ratio = both["training_nll"] - both["usual"], slow / np.median(fast)
    growth = cpu_seconds(partial(ours, *map(copies, tables)))[0] / np.median(fast) / COPIES

    print(f"Six models of estimates, {PEOPLE} people of {whose}, {len(both):,} fits; CPU time")
    print(f"  SciPy {slow:.1f} s, funclearn {np.median(fast):.2f} s")
    print(f"  SciPy stops more than 1e-3 short of our fit in {(worse < -1e-3).mean():.0%} of them")
    targets = {
        f"{ratio:.0f} times faster (target 50)": ratio >= 50,
        f"training nll at most {worse.max():.0e} worse (target 1e-3)": worse.max() <= 1e-3,
        f"{COPIES} times the people: {growth:.2f} times as long each (target 1.25)": growth <= 1.25,
    }
    for line, met in targets.items():
        print(f"  {'met   ' if met else 'MISSED'} {line}")
    return int(not all(targets.values()))


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
