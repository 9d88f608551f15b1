"""Comparing search models on people's choices."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.errors import InputError, Unsupported
from funclearn.parallel import sweep
from funclearn.search.choices import Person, read_choices
from funclearn.search.exceedance import protected_exceedance
from funclearn.search.fitting import (
    Fitter,
    length_scale_grid,
    person_terms,
    round_beliefs,
    with_length_scale,
)
from funclearn.search.learners import HYPERPARAMETERS, LEARNERS, Learner, LearnerFunction
from funclearn.search.logit import BETA_BOUNDS, TAU_BOUNDS, Pair, checked_bounds, on_bound
from funclearn.search.models import combine, softmax
from funclearn.search.strategies import STRATEGIES, Strategy

PARAMETERS = ["tau", "beta", "length_scale"]
TIE = 1e-6  # in log evidence


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every model fitted to every person.

    `fits` has a row per participant and model: nll, aic, r2, tau, beta, length_scale (if fitted
    to the choices), a flag for each parameter that ended on a bound, `best` (1 for the person's
    best model, shared in a tie), log_evidence, choices and random_nll.

    When rounds are left out, `folds` has a row per participant, model and held-out round. In
    `fits` the nll is then the held-out total, parameters are medians over folds, and aic is NaN.
    """

    fits: pd.DataFrame = field(repr=False)
    folds: pd.DataFrame | None = field(repr=False)
    _fitter: Fitter = field(repr=False)
    _people: dict[Hashable, Person] = field(repr=False)

    def wide(self, column: str = "r2") -> pd.DataFrame:
        """One column of `fits`, with a row per participant and a column per model."""
        models = pd.Index(list(self._fitter.models), name="model")
        values = self.fits[column].to_numpy().reshape(-1, len(models))
        return pd.DataFrame(values, pd.Index(list(self._people), name="participant"), models)

    def summary(self) -> pd.DataFrame:
        """A row per model; pxp is its protected exceedance probability."""
        table = self.fits.groupby("model", sort=False).agg(
            r2=("r2", "mean"),
            r2_se=("r2", "sem"),
            best=("best", "sum"),
            tau_mean=("tau", "mean"),
            tau_median=("tau", "median"),
            beta_mean=("beta", "mean"),
            beta_median=("beta", "median"),
        )
        return table.assign(pxp=protected_exceedance(self.wide("log_evidence")).protected)

    def trial_by_trial(self, participant: Hashable, model: str) -> pd.DataFrame:
        """A row per choice and option: the mean and SD in outcome units, and P(choice)."""
        person, rule = self._find(self._people, participant), self._find(self._fitter.models, model)
        task, fit = self._fitter.task, self.fits.set_index(["participant", "model"])
        tau, beta, length_scale = (fit.loc[(participant, model), name] for name in PARAMETERS)
        beliefs = round_beliefs(task, person, with_length_scale(rule.learner, length_scale))
        rounds, count = list(zip(person.rounds, beliefs, strict=True)), len(task.options)
        mean, sd = task.unscale(
            np.concatenate([own.mean[r.is_choice] for r, own in rounds]),
            np.concatenate([own.sd[r.is_choice] for r, own in rounds]),
        )
        terms = person_terms(task, person, rule, beliefs)
        columns = {
            "round": np.array([r.label for r in person.rounds])[person.round_of, None],
            "trial": np.concatenate([r.trials[r.is_choice] for r in person.rounds])[:, None],
            "option": np.arange(count),
            "available": person.available,
            "chosen": person.chosen[:, None] == np.arange(count),
            "mean": mean,
            "sd": sd,
            "probability": softmax(terms, person.available, tau, beta),
        }
        return pd.DataFrame({k: np.broadcast_to(v, mean.shape).ravel() for k, v in columns.items()})

    def hyperparameters(self, model: str) -> pd.DataFrame:
        """A row per observation: what the model's learner had inferred just before it."""
        learner, records = self._find(self._fitter.models, model).learner, []
        for person, scale in zip(
            self._people.values(), self.wide("length_scale")[model], strict=True
        ):
            beliefs = round_beliefs(self._fitter.task, person, with_length_scale(learner, scale))
            for r, own in zip(person.rounds, beliefs, strict=True):
                values = (getattr(own, name) for name in HYPERPARAMETERS)
                for seen, row in enumerate(zip(r.trials, *values, strict=True)):
                    records.append((person.name, r.label, seen, *row))
        return pd.DataFrame(
            records, columns=["participant", "round", "seen", "trial", *HYPERPARAMETERS]
        )

    @staticmethod
    def _find[K, V](known: Mapping[K, V], name: K) -> V:
        if name not in known:
            raise InputError(f"{name!r} is not in this comparison")
        return known[name]

    def __repr__(self) -> str:
        return f"Search models fitted to {len(self._people)} people\n{self.summary().round(3)}"

    def _repr_html_(self) -> str:
        return self.summary().round(3).to_html(na_rep="")


def compare_search_models(
    choices: pd.DataFrame,
    options: pd.DataFrame,
    outcome_range: ArrayLike,
    *,
    learners: Mapping[str, Learner | LearnerFunction] = LEARNERS,
    strategies: Mapping[str, Strategy] = STRATEGIES,
    baselines: Mapping[str, Strategy] | None = None,
    repeats: bool = False,
    score: Literal["aic", "leave-one-round-out"] = "aic",
    tau_bounds: Pair = TAU_BOUNDS,
    beta_bounds: Pair = BETA_BOUNDS,
    workers: int = 1,
    quiet: bool = False,
) -> Comparison:
    """Fit every learner with every strategy, and each baseline, to each person's choices.

        AIC = 2·nll + 2k        R² = 1 − AIC / AIC_random        (Eq. 26 and 27)

    `options` has a row per option and a column per feature. `choices` has participant, trial,
    those features and outcome; optionally round, and shown (true for an observation that was
    given, not chosen). Beliefs start afresh in each round; parameters belong to the person.
    When rounds are left out, R² = 1 − held-out nll / random nll.
    `quiet` fits in this process without a progress bar, for use inside a sweep.
    """
    if score not in ("aic", "leave-one-round-out"):
        raise InputError(f'score must be "aic" or "leave-one-round-out", not {score!r}')
    task, people = read_choices(choices, options, outcome_range, repeats)
    models = combine(learners, strategies, baselines or {})
    bounds = checked_bounds(tau_bounds, "tau_bounds"), checked_bounds(beta_bounds, "beta_bounds")
    fitter = Fitter(task, models, score != "aic", *bounds)
    for person in people if fitter.leave_rounds_out else ():
        if len(set(person.round_of[person.random_nll > 0])) < 2:
            raise Unsupported(
                f"Participant {person.name} has only one round, so none can be left out"
            )

    records = map(fitter, people) if quiet else sweep(fitter, people, "Fitting people", workers)
    fits, folds = pd.DataFrame([record for own in records for record in own]), None
    if fitter.leave_rounds_out:
        folds = _mark_bounds(fits.assign(r2=1 - fits.nll / fits.random_nll), fitter)
        pooled = dict.fromkeys(["nll", "choices", "random_nll"], "sum")
        pooled |= dict.fromkeys(PARAMETERS, "median")
        fits = fits.groupby(["participant", "model"], sort=False, as_index=False).agg(pooled)
        fits = fits.assign(aic=np.nan, log_evidence=-fits.nll)
    else:
        aic = 2 * fits.nll + 2 * fits[PARAMETERS].notna().sum(axis=1)
        fits = fits.assign(aic=aic, log_evidence=-aic / 2)
    evidence = fits.log_evidence.to_numpy().reshape(len(people), -1)
    best = evidence >= evidence.max(axis=1, keepdims=True) - TIE
    fits["best"] = (best / best.sum(axis=1, keepdims=True)).ravel()
    fits["r2"] = 1 + fits.log_evidence / fits.random_nll
    columns = ["participant", "model", "nll", "aic", "r2", *PARAMETERS, "best", "log_evidence"]
    fits = _mark_bounds(fits[[*columns, "choices", "random_nll"]], fitter)
    return Comparison(fits, folds, fitter, {person.name: person for person in people})


def _mark_bounds(fits: pd.DataFrame, fitter: Fitter) -> pd.DataFrame:
    grids = {name: length_scale_grid(fitter.task, m.learner) for name, m in fitter.models.items()}
    scale_bounds = np.array([(grids[name][0], grids[name][-1]) for name in fits.model])
    return fits.assign(
        tau_on_bound=on_bound(fits.tau, fitter.tau_bounds),
        beta_on_bound=on_bound(fits.beta, fitter.beta_bounds),
        length_scale_on_bound=on_bound(fits.length_scale, scale_bounds),
    )
