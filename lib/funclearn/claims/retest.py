"""The paper's printed effects, as an account's agents would give them."""

from typing import Any

import numpy as np
import pandas as pd

from funclearn.claims.printed_effects import PAPER_ANALYSES
from funclearn.errors import InputError
from funclearn.study import Study, design
from funclearn.study.accounts import Account, Array, on_slider
from funclearn.study.schema import LEFT, RIGHT

BONUS = ("bonus", "mean")
_ESTIMATED = design.LEARNING_CARDS + design.EXTRAPOLATION_CARDS


class Retest:
    """A simulated study's seats, `copies` times over, for other agents to take.

    They see the same cards and get the same questions. Each regression is least squares on
    people's means, which is what a random intercept gives when all have as many trials. `printed`
    lists the effects to compute, with their scales, as `Published.effects` does.
    """

    def __init__(self, study: Study, printed: pd.DataFrame, copies: int = 1) -> None:
        people = study.bonuses().set_index("participant")
        if not study.simulated or "quadratic" not in people:
            raise InputError("A retest needs a simulated study of the paper's two functions.")
        if not isinstance(copies, int | np.integer) or copies < 1:
            raise InputError(f"The number of copies is a whole number from 1, not {copies!r}.")
        people = people.loc[people.index.repeat(copies)].eval("one_card = horizon")
        self._active = people["learning_type"].eq("active").to_numpy()
        self._truth = np.array([design.FUNCTIONS[f](design.CARDS) for f in people.function_type])
        self._seen = _by_card(study.learning, "outcome", people)[:, : len(design.LEARNING_CARDS)]
        pairs, place = study.pairs.set_index("participant"), pd.MultiIndex.from_tuples(design.CARDS)
        pairs = pairs.join(pd.Series(range(len(people)), people.index, name="seat"))
        self._seats = pairs["seat"].to_numpy()
        self._sides = [place.get_indexer(pd.MultiIndex.from_frame(pairs[s])) for s in (LEFT, RIGHT)]
        asked = {
            kind: np.isfinite(_by_card(rows, "estimate", people))
            for kind, rows in study.estimates.groupby("trial_type")
        }
        self._asked = np.any(list(asked.values()), axis=0)
        self._regressions = {}
        for name, rows in printed.reset_index().groupby("analysis", sort=False):
            _, kinds, horizons = PAPER_ANALYSES[name]
            who = people["horizon"].isin(horizons).to_numpy()
            if "one_card" in set(rows.term):  # against no card, the paper sets a chosen one
                who = who & people["passive"].ne(1).to_numpy()
            trials = np.any([asked[kind] for kind in kinds], axis=0) if kinds else None
            self._regressions[name] = _Regression(people, who, trials, rows)

    def effects(self, account: Account, seed: int) -> pd.Series:
        """By analysis and term, on the printed scales, and then the mean bonus in dollars."""
        rng = np.random.default_rng(seed)
        agents = account.draw_agents(len(self._seen), rng).assign(active=self._active)
        answers, n = account.answers(agents, self._seen, rng), len(_ESTIMATED)
        errors = np.abs(on_slider(answers[:, :n], agents) - self._truth[:, :n])
        left, right = ((self._seats, cards) for cards in self._sides)
        said, true = (values[left] > values[right] for values in (answers, self._truth))
        correct = np.bincount(self._seats, said == true, len(answers))
        effects = {
            (name, term): value
            for name, regression in self._regressions.items()
            for term, value in regression.slopes(errors, correct).items()
        }
        cents = design.estimate_cents(errors[self._asked]).sum() + design.PAIR_CENTS * correct.sum()
        effects[BONUS] = cents / 100 / len(correct)
        return pd.Series(effects).rename_axis(["analysis", "term"])


class _Regression:
    def __init__(self, people: pd.DataFrame, who: Any, trials: Any, printed: pd.DataFrame) -> None:
        self.who = who & (True if trials is None else trials.any(axis=1))
        self.trials = None if trials is None else trials & self.who[:, None]
        self.terms, self.in_sds = list(printed.term), printed.outcome_scale.eq("SDs").all()
        x = people.loc[self.who, self.terms].astype(float)
        if printed.horizon_scale.eq("SD").all():
            x["horizon"] /= x["horizon"].std(ddof=0)
        self.solve = np.linalg.pinv(x - x.mean())  # (term, person)

    def slopes(self, errors: Array, correct: Any) -> dict[str, float]:
        if self.trials is None:
            y, sd = correct[self.who], 1.0
        else:
            y = errors[self.who].mean(axis=1, where=self.trials[self.who])
            sd = errors[self.trials].std() if self.in_sds else 1.0
        return dict(zip(self.terms, self.solve @ y / sd, strict=True))


def _by_card(rows: pd.DataFrame, column: str, people: pd.DataFrame) -> Array:
    """A column as a (person, card) array, with NaN where a person has no row."""
    wide = rows.pivot(index="participant", columns=design.FEATURES, values=column)
    return wide.reindex(index=people.index, columns=_ESTIMATED).to_numpy(dtype=float)
