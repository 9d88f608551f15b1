"""Comparing models on people's estimates, and reading the result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import batched
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn._fast import Array, Pair
from funclearn.comparison import TIE, FittedModels, best_shares, winners
from funclearn.errors import InputError, NotConverged, Unsupported
from funclearn.estimates.fit import Folds, Settings, fit_model
from funclearn.estimates.models import GUESSING, Model, ModelLike, feature_names, with_guessing
from funclearn.estimates.simulate import Seed, answer
from funclearn.estimates.tables import Person, read_answers, read_people
from funclearn.inputs import checked_bounds
from funclearn.learners.task import Task
from funclearn.parallel import sweep

BATCH = 20_000  # of the pairs of a fold and an item, which are held in memory at once
SCORES = ["participant", "model", "log_score", "rmse", "best"]


def compare_estimate_models(
    learning: pd.DataFrame,
    estimates: pd.DataFrame,
    features: Sequence[str],
    outcome_range: ArrayLike,
    *,
    models: Mapping[str, ModelLike] | list[str] | None = None,
    rescale: bool = True,
    lapse: float = 0.05,
    sd_bounds: Pair | None = None,
    workers: int = 1,
    quiet: bool = False,
) -> "EstimateComparison":
    """Fit models to each person's estimates, and score them on held-out items.

    Each item is left out in turn, with all its repeats. A model is fitted to the other answers by
    least squares, where an answer at an end of the range does not miss a prediction beyond that
    end. Each held-out answer y scores

        ln[(1 − lapse)·Normal(y | prediction, sd) + lapse / width of the range]

    Parameters
    ----------
    learning : DataFrame
        A row per item that a person saw, with participant, the features and outcome. Someone who
        saw none has no rows. If it has a column trial, that gives their order.
    estimates : DataFrame
        A row per answer, with participant, the features and estimate.
    features : list of str
        The columns that hold the cues.
    outcome_range : (float, float)
        The lowest and highest answer that could be given.
    models : dict or list, optional
        Models by name, or a list of names from `MODELS`, which is the default. A model of your own
        is a learner, or a function of (seen, outcomes, items) and its `free_parameters` that
        returns a prediction for each item. Guessing is always added.
    rescale : bool
        Whether every model's predictions get an intercept and a gain, as a rule's have anyway.
    lapse : float
        The share of held-out answers that are expected anywhere in the range, so that one slip
        cannot decide. Unless it is 0, a fit that is worse than a uniform guess gives way to that.
    sd_bounds : (float, float), optional
        The lowest and highest SD of the noise. By default it runs from 1/80 of the range to the
        whole range. For whole numbers it starts no lower than 0.5, or a tenth of a short range.
    workers : int
        How many processes share the people, or -1 for one per core. It never changes a result.
    quiet : bool
        Whether to fit in this process and without a progress bar, for use inside a sweep.

    Returns
    -------
    EstimateComparison
        Start with its `summary()`. Its `fits` has a row for each person and model.

    Examples
    --------
    >>> learning = pd.DataFrame({"participant": "Ada", "x": [3, 4, 5], "outcome": [30, 40, 50]})
    >>> answers = {"x": range(1, 9), "estimate": [29, 31, 30, 41, 50, 49, 51, 50]}
    >>> estimates = pd.DataFrame(answers).assign(participant="Ada")
    >>> compare_estimate_models(learning, estimates, ["x"], (0, 100)).summary()["best"].idxmax()
    'exemplar'
    """
    task, people = read_people(learning, estimates, features, outcome_range)
    answers, named = read_answers(estimates, task), with_guessing(models)
    if not isinstance(lapse, Real) or not 0 <= lapse < 1:
        raise InputError(f"lapse must be a number from 0 to below 1, not {lapse!r}")
    for person in people:
        if len(person.items) < 2:
            raise Unsupported(
                f"Participant {person.name} has only one item, so none can be left out"
            )
    sds = _usual_sds(task, answers) if sd_bounds is None else checked_bounds(sd_bounds, "sd_bounds")

    fit = partial(_fit_batch, task, named, Settings(rescale, lapse, sds), answers)
    batches = list(_batches(people))
    results = map(fit, batches) if quiet else sweep(fit, batches, "Fitting people", workers)
    place = {person.name: i for i, person in enumerate(people)}
    fits, folds = (
        pd.concat(parts).sort_values(
            "participant", key=lambda names: names.map(place), kind="stable", ignore_index=True
        )
        for parts in zip(*(pair for own in results for pair in own), strict=True)
    )

    # A model that holds a simpler one can make the very same predictions. The simpler one wins.
    ranking = fits["log_score"] - 2 * TIE * fits.notna().sum(axis=1)
    fits["best"] = best_shares(ranking.to_numpy().reshape(len(people), -1)).ravel()
    fits = fits[[*SCORES, *fits.columns.drop([*SCORES, "sd"]), "sd"]]
    return EstimateComparison(fits, folds, task, named, people, estimates.copy())


@dataclass(frozen=True, eq=False, repr=False)
class EstimateComparison(FittedModels[Model]):
    """Every model fitted to every person's estimates.

    Attributes
    ----------
    fits : DataFrame
        A row per person and model. `log_score` is the held-out total, and higher is better. `rmse`
        is the held-out root mean squared error. `best` is 1 for the person's best model, and a tie
        goes to the one with fewer parameters. The parameters are those that fit all the items.
    folds : DataFrame
        A row per person, model and held-out item: its features, the number of answers, their mean
        estimate, and the prediction, sd, log_score and training_nll of the fit that left it out.
    task : Task
        The items and the outcome range.
    models : dict
        Each model, by name.
    people : list
        Each person's `name`, and the items that they saw and answered.
    estimates : DataFrame
        The table that was fitted.
    """

    fits: pd.DataFrame
    folds: pd.DataFrame
    task: Task
    models: dict[str, Model]
    people: list[Person]
    estimates: pd.DataFrame = field(repr=False)

    _title, _score = "Models of estimates", "log_score"

    def summary(self) -> pd.DataFrame:
        """Summarise the fits.

        Returns
        -------
        DataFrame
            A row per model: the mean log_score, its mean lead over guessing with a standard
            error, how many people the model fits best, pxp (the protected exceedance probability),
            and the median rmse.
        """
        scores = self.wide("log_score")
        lead = scores.sub(scores[GUESSING], axis=0)
        table = pd.DataFrame(
            {"log_score": scores.mean(), "lead": lead.mean(), "lead_se": lead.sem()}
        )
        table = table.join(winners(scores))
        return table.assign(best=self.wide("best").sum(), rmse=self.wide("rmse").median())

    def simulate(self, model: str, rng: Seed = None) -> pd.DataFrame:
        """Let a model answer in each person's place, with the parameters that fit that person.

        Parameters
        ----------
        model : str
            The name of a model in this comparison.
        rng : int or Generator, optional
            The seed of the noise.

        Returns
        -------
        DataFrame
            The table of estimates, with the model's answers. Fit it to see whether `model` wins.
        """
        rule = self._model(model)
        own = self.fits.iloc[self._rows()[:, list(self.models).index(model)]]
        known = [
            "intercept",
            "gain",
            *rule.cues(self.task, self.task.options),
            *rule.bounds(self.task),
        ]
        parameters = own.filter([*known, "sd"]).dropna(axis=1)
        return self.estimates.assign(estimate=answer(self.task, rule, self.people, parameters, rng))

    @cached_property
    def _labels(self) -> pd.DataFrame:
        return pd.DataFrame({"participant": [person.name for person in self.people]})


def _usual_sds(task: Task, answers: Array) -> Pair:
    """Without a floor, a model that happens to hit rounded answers could score without limit."""
    width, are_whole = np.ptp(task.outcome_range), (answers % 1 == 0).all()
    return np.clip(0.5 * are_whole, width / 80, width / 10), width


def _batches(people: list[Person]) -> Iterator[list[Person]]:
    """People with equally many items are fitted together, which changes nobody's result."""
    by_size = defaultdict(list)
    for person in people:
        by_size[len(person.items)].append(person)
    for items, alike in by_size.items():
        yield from map(list, batched(alike, 1 + BATCH // items**2))


def _fit_batch(
    task: Task, models: dict[str, Model], settings: Settings, answers: Array, people: list[Person]
) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each model, these people's rows of `fits` and of `folds`."""
    data, results = Folds(people, answers, settings.sd_bounds), []
    names, count = pd.Index([person.name for person in people]), data.items.shape[1]
    items = dict(zip(feature_names(task), np.concatenate(data.items).T, strict=True))
    items |= {"answers": data.counts, "estimate": data.means}
    for name, model in models.items():
        try:
            parameters, held_out = fit_model(task, model, data, settings)
        except Exception as error:
            for person in people if len(people) > 1 else ():  # to find out whose fit it was
                _fit_batch(task, {name: model}, settings, answers, [person])
            where = f"Model {name!r}, participant {people[0].name}"
            if isinstance(error, InputError | NotConverged):
                raise type(error)(f"{where}: {error}") from error
            error.add_note(where)
            raise
        whose, misses = data.item_of // count, data.answers - held_out["prediction"][data.item_of]
        scores = {
            "log_score": held_out["log_score"].reshape(-1, count).sum(axis=1),
            "rmse": np.sqrt(np.bincount(whose, misses**2) / np.bincount(whose)),
        }
        fits = {"participant": names, "model": name} | scores | parameters
        folds = {"participant": names.repeat(count), "model": name} | items | held_out
        results.append((pd.DataFrame(fits), pd.DataFrame(folds)))
    return results
