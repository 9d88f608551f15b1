"""The paper's printed effects, as an account's agents would give them."""

import numpy as np
import pandas as pd

from funclearn.claims.printed_effects import PAPER_ANALYSES
from funclearn.errors import InputError
from funclearn.inputs import whole_number
from funclearn.study import Study, design
from funclearn.study.accounts import Account, on_slider
from funclearn.study.schema import LEFT, RIGHT

BONUS = ("bonus", "mean")


class Retest:
    """A simulated study's seats, for other agents to take.

    They see the same cards and get the same questions. Each regression is least squares on
    people's means, which is what a random intercept gives when all have as many trials. Its
    weights are computed once, so that a fit can try many accounts.

    Parameters
    ----------
    study : Study
        A simulated study of the paper's two functions.
    printed : DataFrame
        The rows of `Published.effects` to compute.
    copies : int
        How many agents take each seat.
    """

    def __init__(self, study: Study, printed: pd.DataFrame, copies: int = 1) -> None:
        if not study.simulated or "quadratic" not in study.estimate_errors():
            raise InputError("A retest needs a simulated study of the paper's two functions.")
        whole_number(copies, "The number of copies", 1)
        people = study.participants.loc[study.participants.index.repeat(copies)]
        seats = people[["participant"]].assign(seat=range(len(people)))
        tables = study.learning, study.estimate_errors(), study.pair_answers()
        learning, estimates, pairs = map(seats.merge, tables)
        self._active = people["learning_type"].eq("active").to_numpy()
        self._seen = np.full((len(people), len(design.LEARNING_CARDS)), np.nan)
        self._seen[_places(learning, design.FEATURES)] = learning.outcome
        self._asked, self._truth = _places(estimates, design.FEATURES), estimates.criterion.values
        self._left, self._right = _places(pairs, LEFT), _places(pairs, RIGHT)
        self._left_wins = (pairs.left_criterion > pairs.right_criterion).to_numpy()
        self._regressions, labels = [], []
        for name, effects in printed.groupby("analysis", sort=False):
            rows, weights = _least_squares(effects, pairs if name == "pairs" else estimates)
            self._regressions.append((name, effects.outcome_scale.iloc[0], rows, weights))
            labels += [(name, term) for term in effects.term]
        self._labels = pd.MultiIndex.from_tuples([*labels, BONUS], names=["analysis", "term"])

    def __repr__(self) -> str:
        return f"Retest of {len(self._regressions)} regressions on {len(self._seen):,} agents"

    def effects(self, account: Account, seed: int) -> pd.Series:
        """Seat an account's agents, and run the paper's regressions on their answers.

        Parameters
        ----------
        account : Account
            How the agents answer.
        seed : int
            The same seed gives the same noise, whatever the account.

        Returns
        -------
        Series
            The effects on the printed scales, by analysis and term. The last, `BONUS`, is the
            mean bonus in dollars.
        """
        rng = np.random.default_rng(seed)
        agents = account.draw_agents(len(self._seen), rng).assign(active=self._active)
        answers = account.answers(agents, self._seen, rng)
        errors = np.abs(on_slider(answers, agents)[self._asked] - self._truth)
        correct = (answers[self._left] > answers[self._right]) == self._left_wins
        slopes: list[float] = []
        for name, scale, rows, weights in self._regressions:
            y = (correct if name == "pairs" else errors)[rows]
            slopes.extend(weights @ y / (y.std() if scale == "SDs" else 1))
        cents = design.estimate_cents(errors).sum() + design.PAIR_CENTS * correct.sum()
        return pd.Series([*slopes, cents / 100 / len(agents)], self._labels)


def _places(trials: pd.DataFrame, card: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Where each trial is in an array of (seat, card)."""
    cards = pd.MultiIndex.from_tuples(design.CARDS)
    return trials.seat.to_numpy(), cards.get_indexer(pd.MultiIndex.from_frame(trials[card]))


def _least_squares(effects: pd.DataFrame, trials: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The rows of one of the paper's regressions, and the weights (term, row) of its slopes."""
    _, kinds, horizons = PAPER_ANALYSES[effects.analysis.iloc[0]]
    used = trials.horizon.isin(horizons) & (trials.trial_type.isin(kinds) if kinds else True)
    if "one_card" in set(effects.term):  # against no card, the paper sets a chosen one
        used &= trials.passive != 1
    people = trials[used].eval("one_card = horizon").groupby("seat")
    x = people[list(effects.term)].first().astype(float)
    if effects.horizon_scale.eq("SD").all():
        x["horizon"] /= x["horizon"].std(ddof=0)
    # A person's errors are averaged, and their correct pairs added up.
    weights = np.linalg.pinv(x - x.mean()) / (people.size().to_numpy() if kinds else 1)
    return np.flatnonzero(used), weights[:, people.ngroup()]
