"""Letting a model answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.errors import InputError
from funclearn.estimates.models import Model, ModelLike, as_model
from funclearn.estimates.tables import Person, read_people
from funclearn.inputs import finite
from funclearn.learners.task import Task

type Seed = int | np.random.Generator | None


def simulate_estimates(
    model: ModelLike,
    learning: pd.DataFrame,
    items: pd.DataFrame,
    features: Sequence[str],
    outcome_range: ArrayLike,
    *,
    sd: float | pd.Series = 0.0,
    rng: Seed = None,
    **parameters: float | pd.Series,
) -> pd.DataFrame:
    """Answer as a model would: with its prediction plus normal noise, kept within the range.

    Parameters
    ----------
    model : str, Learner or function
        The name of one of `MODELS`, or anything that `compare_estimate_models` takes as a model.
    learning : DataFrame
        A row per item that a person saw, with participant, the features and outcome.
    items : DataFrame
        A row per answer wanted, with participant and the features.
    features : list of str
        The columns that hold the cues.
    outcome_range : (float, float)
        The lowest and highest answer that can be given.
    sd : float or Series
        The SD of the noise. At 0, the answers are the predictions.
    rng : int or Generator, optional
        The seed of the noise.
    **parameters : float or Series
        The model's parameters, as `fits` names them. A Series has a value for each participant.
        Unless you give them, `intercept` is 0 and `gain` is 1.

    Returns
    -------
    DataFrame
        `items`, with the column `estimate`.

    Examples
    --------
    >>> learning = pd.DataFrame({"participant": "Ada", "x": [1, 3], "outcome": [10, 30]})
    >>> items = pd.DataFrame({"participant": "Ada", "x": [2, 3, 5]})
    >>> answers = simulate_estimates("exemplar", learning, items, ["x"], (0, 50), attention_x=1)
    >>> answers["estimate"].round().tolist()
    [20.0, 28.0, 28.0]
    """
    task, people = read_people(learning, items, features, outcome_range)
    values = pd.DataFrame(index=[person.name for person in people]).assign(**parameters, sd=sd)
    return items.assign(estimate=answer(task, as_model(model), people, values, rng))


def answer(
    task: Task, model: Model, people: list[Person], parameters: pd.DataFrame, rng: Seed
) -> np.ndarray:
    """Everyone's answers in the order of their table, from a row of parameters for each person."""
    slopes, free = list(model.cues(task, task.options)), list(model.bounds(task))
    defaults = {"intercept": 0.0} | ({"gain": 1.0} if model.memory else {})
    names = [*defaults, *slopes, *free, "sd"]
    parameters = parameters.assign(**{k: v for k, v in defaults.items() if k not in parameters})
    if set(parameters) != set(names):
        raise InputError(f"This model's parameters are {names}, not {list(parameters)}")
    columns = {name: finite(parameters[name], name) for name in names}
    if (columns["sd"] < 0).any():
        raise InputError("sd must not be negative")

    means, sds = np.empty((2, sum(len(person.rows) for person in people)))
    for i, person in enumerate(people):
        own = {name: column[i] for name, column in columns.items()}
        mean = np.full(len(person.items), own["intercept"])
        mean += sum(own[name] * cue for name, cue in model.cues(task, person.items).items())
        if model.memory:
            predict = model.memory.predictor(task, person.seen, person.outcomes, person.items)
            mean += own["gain"] * predict(np.array([[own[name] for name in free]]))[0]
        means[person.rows], sds[person.rows] = mean[person.item_of], own["sd"]
    return np.random.default_rng(rng).normal(means, sds).clip(*task.outcome_range)
