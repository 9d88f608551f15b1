"""Children and adults who searched a grid for rewards, and the authors' own fits.

From Schulz, Wu, Ruggeri and Meder (2019), Psychological Science 30 (ericschulz/kwg).
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from funclearn.datasets.open_data import read_columns, require_rows
from funclearn.parallel import progress
from funclearn.search import GaussianProcess, Task, predict

__all__ = [
    "AGE_GROUPS",
    "CHOICES",
    "OUTCOME_RANGE",
    "RANDOM_NLL",
    "load_choices",
    "load_fits",
    "rescore",
    "tiles",
]

SIDE, ROUNDS, CHOICES = 8, 8, 25
OUTCOME_RANGE = (0, 50)
AGE_GROUPS = {"7-8": "7–8", "9-11": "9–11", ">18": "adults"}
NOISE_SD = 0.01
RANDOM_NLL = CHOICES * np.log(SIDE**2)
FITS = {"GP-UCB": "rbfucb", "GP-mean": "rbfgreedymean", "GP-uncertainty": "rbfgreedyvariance"}


def tiles() -> pd.DataFrame:
    """The options.

    Returns
    -------
    pandas.DataFrame
        A row for each tile, with its x and y.
    """
    return pd.DataFrame(product(range(SIDE), repeat=2), columns=["x", "y"])


def load_choices(folder: str | Path | None = None) -> pd.DataFrame:
    """Read the tiles that people saw. Trial 0 was shown to them, not chosen.

    Parameters
    ----------
    folder : str or Path, optional
        The folder of all the public data. By default, the one that the variable `OPEN_DATA` names.

    Returns
    -------
    pandas.DataFrame
        A row per tile seen: participant, age_group, round, trial, x, y, outcome and shown.
    """
    file = "kwg/kwgdata.csv"
    kinds = {"agegroup": str, "z": float} | dict.fromkeys(["id", "round", "trial", "x", "y"], int)
    names = {"id": "participant", "agegroup": "age_group", "z": "outcome"}
    choices = read_columns(folder, file, kinds).rename(columns=names)
    require_rows(choices, ["participant"], ROUNDS * (CHOICES + 1), file)
    choices["age_group"] = choices["age_group"].replace(AGE_GROUPS)
    choices["shown"] = choices["trial"] == 0
    return choices.sort_values(["participant", "round", "trial"], ignore_index=True)


def load_fits(folder: str | Path | None = None) -> pd.DataFrame:
    """Read the authors' own fits.

    Parameters
    ----------
    folder : str or Path, optional
        The folder of all the public data. By default, the one that the variable `OPEN_DATA` names.

    Returns
    -------
    pandas.DataFrame
        A row per fold: participant, model, the held-out round, nll, r2, length_scale, beta and tau.
    """
    kinds = {"id": int, "X.1": int} | dict.fromkeys(["X.2", "par1", "par2", "par3"], float)
    tables = []
    for model, name in FITS.items():
        raw = read_columns(folder, f"kwg/{name}.csv", kinds)
        require_rows(raw, ["id"], ROUNDS, f"kwg/{name}.csv")
        columns = {
            "participant": raw["id"],
            "model": model,
            "round": raw["X.1"],
            "nll": raw["X.2"],
            "r2": 1 - raw["X.2"] / RANDOM_NLL,
            "length_scale": np.exp(raw["par1"]),
            "beta": np.exp(raw["par2"]) if model == "GP-UCB" else np.nan,
            "tau": np.exp(raw["par3"]),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def rescore(choices: pd.DataFrame, folds: pd.DataFrame) -> pd.DataFrame:
    """Compute each GP-UCB fold's held-out negative log-likelihood with our GP.

        a = μ + β·√(σ² + 1e-4)
        P = softmax(a / τ)

    Parameters
    ----------
    choices : pandas.DataFrame
        From `load_choices`.
    folds : pandas.DataFrame
        GP-UCB's rows of `load_fits`, whose parameters are used.

    Returns
    -------
    pandas.DataFrame
        A row per fold. `plain` follows the equation. `capped` first sets a ≤ 0 to 1e-4 and caps a
        at 100. `clipped`, the authors' likelihood, then also keeps each P within [1e-5, 0.99999].
        `on_floor` counts the choices that this lifts.
    """
    task = Task(tiles(), OUTCOME_RANGE, repeats=True)
    rounds = choices.groupby(["participant", "round"]).indices
    seen, outcomes = choices[["x", "y"]].to_numpy(), choices["outcome"].to_numpy()
    rows = []
    for fold in progress(folds.to_dict("records"), "Rescoring"):
        own = rounds[fold["participant"], fold["round"]]
        learner = GaussianProcess(fold["length_scale"], signal_sd=1, noise_sd=NOISE_SD)
        beliefs = predict(learner, task, seen[own], outcomes[own], by_trial=True)
        mu, sigma = task.scale(beliefs.mean[1:-1]), beliefs.sd[1:-1] / np.ptp(OUTCOME_RANGE)
        a = mu + fold["beta"] * np.hypot(sigma, NOISE_SD)  # (choice, tile)
        both = np.array([a, np.where(a > 0, np.minimum(a, 100), 1e-4)])
        chosen = seen[own[1:]] @ [SIDE, 1]
        plain, capped = log_softmax(both / fold["tau"], axis=2)[:, np.arange(len(chosen)), chosen]
        clipped = capped.clip(np.log(1e-5), np.log(0.99999))
        rows.append((-plain.sum(), -capped.sum(), -clipped.sum(), (clipped > capped).sum()))
    return pd.DataFrame(rows, folds.index, ["plain", "capped", "clipped", "on_floor"])
