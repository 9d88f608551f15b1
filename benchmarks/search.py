"""Time the search models beside the usual method, on the same choices and with the same bounds.

For the paper's six models, the usual method refits a scikit-learn Gaussian process before every
choice, and fits each model by differential evolution. For held-out GP-UCB with λ fitted to the
choices, it runs a NumPy Gaussian process inside differential evolution. That takes many seconds a
fold, so it gets a sample of the folds. Exits with 1 if a target is missed.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from threadpoolctl import threadpool_limits

import funclearn as fl
from funclearn import search
from funclearn._fast import Array, Problem, fit_weights
from funclearn.datasets import wu2020
from funclearn.parallel import progress
from funclearn.study.design import FEATURES, OUTCOME_RANGE

GP, LINEAR = search.GaussianProcess(length_scale=(0.3, 30)), search.LinearLearner()
TILES = pd.DataFrame(product(range(8), repeat=2), columns=["x", "y"])
WU_BOUNDS, WU_NOISE = tuple(np.exp([-5, 5])), 0.01
SAMPLED_FOLDS = 6
LEAST_RATIO = 300  # for held-out fits. It is two thirds of what we measure, to allow for noise
FIRST_FIT = """
import pandas as pd, funclearn as fl
choices = pd.DataFrame({"participant": 1, "trial": [1, 2, 3], "x": [0, 2, 1], "outcome": [1, 3, 2]})
fl.compare_search_models(choices, pd.DataFrame({"x": range(4)}), (0, 4), quiet=True)
"""


def cpu_seconds[T](work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The median CPU time of `work`, and its result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return float(np.median(times)), result


def usual_gp(x: Array, y: Array, cards: Array) -> tuple[Array, Array, float]:
    kernel = ConstantKernel(0.5**2, np.square(GP.signal_sd)) * RBF(3.0, GP.length_scale)
    optimizer = "fmin_l_bfgs_b" if len(y) >= GP.refit_from else None
    regressor = GaussianProcessRegressor(kernel, alpha=GP.noise_sd**2, optimizer=optimizer)
    evidence = regressor.fit(x, y).log_marginal_likelihood_value_ if len(y) else 0.0
    return *regressor.predict(cards, return_std=True), evidence


def usual_linear(x: Array, y: Array, cards: Array) -> tuple[Array, Array]:
    seen, asked = (np.column_stack([np.ones(len(rows)), rows - 3]) for rows in (x, cards))
    covariance = np.linalg.inv(np.eye(4) / LINEAR.weight_sd**2 + seen.T @ seen / LINEAR.noise_sd**2)
    mean = asked @ covariance @ seen.T @ y / LINEAR.noise_sd**2
    return mean, np.sqrt(np.sum(asked @ covariance * asked, axis=1))


def usual_fit(terms: Array, hidden: np.ndarray, chosen: np.ndarray) -> float:
    def nll(logs: Array) -> float:
        utility = terms[0] + np.exp(logs[1]) * terms[1] if len(terms) == 2 else terms[0]
        utility = np.where(hidden, utility / np.exp(logs[0]), -np.inf)
        utility -= utility.max(axis=1, keepdims=True)
        return np.log(np.exp(utility).sum(axis=1)).sum() - utility[range(len(chosen)), chosen].sum()

    bounds = np.log([search.TAU_BOUNDS, search.BETA_BOUNDS])[: len(terms)]
    return differential_evolution(nll, bounds, rng=0).fun


def our_fit(terms: Array, hidden: np.ndarray, chosen: np.ndarray) -> float:
    trials, k = np.arange(len(chosen)), len(terms)
    problem = Problem(terms, hidden, chosen, np.log(hidden.sum(axis=1)), trials, (0.0, 0.0))
    bounds = np.array([np.reciprocal(search.TAU_BOUNDS)[::-1], search.BETA_BOUNDS])
    return fit_weights(problem, bounds[:k], k == 2, np.ones(k), np.inf)[0]


def usual_person(rows: pd.DataFrame, task: search.Task) -> tuple[Array, list[tuple]]:
    """The GP's log marginal likelihood before each choice, and each model's problem and nll."""
    x, y = rows[FEATURES].to_numpy(float), task.scale(rows["outcome"].to_numpy())
    chosen = (x[:, None] == task.options).all(axis=2).argmax(axis=1)
    hidden = np.array([~np.isin(range(len(task.options)), chosen[:t]) for t in range(len(y))])
    *gp, evidence = zip(*(usual_gp(x[:t], y[:t], task.options) for t in range(len(y))), strict=True)
    linear = zip(*(usual_linear(x[:t], y[:t], task.options) for t in range(len(y))), strict=True)
    problems = [
        (np.array(terms), hidden, chosen)
        for mean, sd in (gp, linear)
        for terms in ([mean, sd], [mean], [sd])
    ]
    return np.array(evidence), [(problem, usual_fit(*problem)) for problem in problems]


def shortfalls(people: list[pd.DataFrame], usual: list[tuple], task: search.Task) -> list[Array]:
    """How much worse ours is in each marginal likelihood, and each fit given the same beliefs."""
    marginal, choice = [], []
    for rows, (evidence, fits) in zip(people, usual, strict=True):
        ours = search.predict(GP, task, rows[FEATURES], rows["outcome"], by_trial=True)
        marginal += list(evidence - ours.log_marginal_likelihood[:-1])
        choice += [our_fit(*problem) - nll for problem, nll in fits]
    return [np.array(marginal), np.array(choice)]


def first_fit_seconds() -> list[float]:
    """CPU time of a new process that makes one small fit: with an empty cache, then a warm one."""
    spent = [sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])]
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", FIRST_FIT], env=environment, check=True)
            spent.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    return np.diff(spent).tolist()


def peak_gigabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def six_models() -> dict[str, bool]:
    study, large = fl.simulate_study(seed=1), fl.simulate_study(seed=1, participants=7200)
    choices, many = study.search_choices(), large.search_choices()
    task = search.Task(study.options, OUTCOME_RANGE)
    people = [rows.sort_values("trial") for _, rows in choices.groupby("participant")]

    def ours(table: pd.DataFrame, workers: int = 1) -> pd.DataFrame:
        return fl.compare_search_models(table, study.options, OUTCOME_RANGE, workers=workers).fits

    ours(choices)
    fast, fits = cpu_seconds(lambda: ours(choices), repeats=5)
    tenfold, _ = cpu_seconds(lambda: ours(many), repeats=3)
    gigabytes = peak_gigabytes()
    slow, usual = cpu_seconds(lambda: [usual_person(p, task) for p in progress(people, "Usual")])
    marginal, choice = shortfalls(people, usual, task)
    cold, warm = first_fit_seconds()
    growth = (tenfold / len(many)) / (fast / len(choices))

    print(f"Six search models, {len(people)} people, {len(choices):,} choices; CPU seconds")
    print(f"  scikit-learn and differential evolution {slow:.1f}, funclearn {fast:.3f}")
    print(f"  {many['participant'].nunique():,} people {tenfold:.2f}")
    print(f"  first fit in a new process: cold cache {cold:.1f}, warm {warm:.1f}")
    checks = {f"{slow / fast:.0f} times faster (target 50)": slow / fast >= 50}
    for name, worse in {"marginal": marginal, "choice": choice}.items():
        line = (
            f"{len(worse):,} {name} log likelihoods: at most {worse.max():.0e} worse (target "
            f"1e-3); {(worse < -1e-3).sum()} better by more than 1e-3, up to {-worse.min():.2f}"
        )
        checks[line] = worse.max() <= 1e-3
    checks[f"ten times the people: {growth:.2f} times the time per choice"] = growth < 1.25
    checks[f"peak memory {gigabytes:.2f} GB (target 2)"] = gigabytes < 2
    checks["two workers give identical fits"] = ours(choices, workers=2).equals(fits)
    return checks


def usual_fold(training: pd.DataFrame) -> float:
    """The smallest nll over λ, β and τ, with the posterior solved anew before every choice."""
    distance = ((TILES.to_numpy()[:, None] - TILES.to_numpy()) ** 2).sum(axis=2)
    rounds = [
        ((8 * rows["x"] + rows["y"]).to_numpy(), rows["outcome"].to_numpy() / 100 - 0.5)
        for _, rows in training.sort_values("trial").groupby("round")
    ]

    def nll(logs: Array) -> float:
        length_scale, beta, tau = np.exp(logs)
        kernel, utilities = np.exp(-distance / (2 * length_scale**2)), []
        for tiles, y in rounds:
            for t in range(1, len(y)):
                across = kernel[tiles[:t]]
                solved = np.linalg.solve(across[:, tiles[:t]] + WU_NOISE**2 * np.eye(t), across)
                variance = np.maximum(1 - (solved * across).sum(axis=0), 0)
                utilities.append(y[:t] @ solved + beta * np.sqrt(variance))
        chosen = np.concatenate([tiles[1:] for tiles, _ in rounds])
        return -log_softmax(np.array(utilities) / tau, axis=1)[range(len(chosen)), chosen].sum()

    return differential_evolution(nll, [np.log(WU_BOUNDS)] * 3, rng=0).fun


def our_folds(choices: pd.DataFrame, learner: search.GaussianProcess) -> pd.DataFrame:
    return fl.compare_search_models(
        choices.assign(shown=choices["trial"] == 1),
        TILES,
        (0, 100),
        models={"GP-UCB": search.Model(learner, search.STRATEGIES["UCB"])},
        repeats=True,
        score="leave-one-round-out",
        tau_bounds=WU_BOUNDS,
        quiet=True,
    ).folds


def held_out() -> dict[str, bool]:
    try:
        choices = wu2020.load_choices().query("task == 'spatial' and round < 10")
    except fl.Unsupported as reason:
        print(f"Skipped held-out GP-UCB on Wu et al.'s spatial task. {reason}")
        return {}
    gp = search.GaussianProcess(WU_BOUNDS, 1, WU_NOISE, fit_length_scale_to="choices")
    rng, rows = np.random.default_rng(0), []
    sample = rng.choice(choices["participant"].unique(), SAMPLED_FOLDS, replace=False)
    sampled = choices[choices["participant"].isin(sample)]
    for person in progress(sample, "Usual"):
        # Ours fits all of the sample's folds in one call, so each costs its share.
        fast, folds = cpu_seconds(partial(our_folds, sampled, gp), repeats=3)
        own, left_out = choices[choices["participant"] == person], rng.integers(1, 10)
        slow, nll = cpu_seconds(partial(usual_fold, own[own["round"] != left_out]))
        ours = folds.set_index(["participant", "round"]).loc[(person, left_out), "training_nll"]
        rows.append((fast / len(folds), slow, ours - nll))
    fast, slow, worse = np.transpose(rows)
    ratio = slow.sum() / fast.sum()

    # A person's search over λ keeps nothing afterwards, so a fixed λ needs the same memory.
    copies = [choices.assign(participant=choices["participant"] + 1000 * i) for i in range(10)]
    many = our_folds(pd.concat(copies), search.GaussianProcess(1, 1, WU_NOISE))
    gigabytes = peak_gigabytes()

    print(
        f"Held-out GP-UCB on Wu et al.'s spatial task, {len(rows)} sampled folds; CPU time a fold"
    )
    print(f"  NumPy GP and evolution {slow.mean():.1f} s, funclearn {1e3 * fast.mean():.1f} ms")
    return {
        f"{ratio:,.0f} times faster (target {LEAST_RATIO})": ratio >= LEAST_RATIO,
        f"training nll at most {worse.max():.0e} worse (target 1e-3)": worse.max() <= 1e-3,
        f"{len(many):,} folds: peak memory {gigabytes:.2f} GB (target 2)": gigabytes < 2,
    }


def long_rounds() -> None:
    """Refitting the GP before each choice costs the cube of the distinct inputs seen so far."""
    print("One long round, six models; CPU seconds")
    rng = np.random.default_rng(0)
    for side, repeats, n in [(8, True, 200), (8, True, 400), (21, False, 200), (21, False, 400)]:
        options = pd.DataFrame(product(range(side), repeat=2), columns=["x", "y"])
        rows = options.sample(n, replace=repeats, random_state=rng)
        outcome = rng.normal(50 + 30 * np.sin(rows["x"] / 2) * np.cos(rows["y"] / 3), 2)
        choices = rows.assign(participant=1, trial=range(n), outcome=outcome)
        fit = partial(fl.compare_search_models, repeats=repeats, quiet=True)
        seconds, _ = cpu_seconds(partial(fit, choices, options, (0, 100)))
        print(f"  {n} trials on {len(rows.drop_duplicates())} distinct options {seconds:.2f}")


def main() -> int:
    warnings.simplefilter("ignore", ConvergenceWarning)
    missed = False
    for benchmark in (six_models, held_out):
        for line, met in benchmark().items():
            print(f"  {'met   ' if met else 'MISSED'} {line}")
            missed |= not met
    long_rounds()
    return int(missed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
