"""A clean study, and the views of it that the analyses take."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from funclearn.files import write_csv
from funclearn.files.table_reader import is_missing
from funclearn.files.writing import new_folder
from funclearn.notices import SIMULATED, TUNED
from funclearn.study import design, schema
from funclearn.study.design import FEATURES
from funclearn.study.schema import CRITERIA, LEFT, RIGHT, SCHEMAS, TABLES, Tables

CONDITIONS = [*SCHEMAS["participants"].required, "passive", "quadratic"]
ALPHA = 0.05  # of the permutation test that tells guessers from the informed
SHUFFLES = 9999


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A study of the monster task, after cleaning. `read_study` and `simulate_study` make one.

    Attributes
    ----------
    participants : DataFrame
        A row per person, with their learning type, function type and horizon.
    learning : DataFrame
        A row per card that a person saw, with its outcome.
    estimates : DataFrame
        A row per estimate of a card's outcome.
    pairs : DataFrame
        A row per choice between two cards.
    agents : DataFrame or None
        Each simulated agent's true model and parameters. Real people have none.
    exclusions : DataFrame
        How many rows were left out, by reason, participant and table.
    set_aside : dict of DataFrame
        Those rows themselves, by table.
    """

    participants: pd.DataFrame
    learning: pd.DataFrame
    estimates: pd.DataFrame
    pairs: pd.DataFrame
    agents: pd.DataFrame | None = None
    exclusions: pd.DataFrame = field(default_factory=pd.DataFrame)
    set_aside: Tables = field(default_factory=dict)

    def __repr__(self) -> str:
        return (
            f"{'Simulated study' if self.simulated else 'Study'} of {len(self.participants):,} "
            f"participants: {len(self.learning):,} cards seen, {len(self.estimates):,} estimates, "
            f"{len(self.pairs):,} pair comparisons"
        )

    @property
    def simulated(self) -> bool:
        """Whether the participants are simulated agents."""
        return self.agents is not None

    @property
    def stamp(self) -> str:
        """What every figure and table made from this study must say. Real people need nothing."""
        if self.agents is None:
            return ""
        tuned = "scenario" in self.agents and self.agents["scenario"].eq("tuned").any()
        return TUNED if tuned else SIMULATED

    @property
    def options(self) -> pd.DataFrame:
        """The cards of the learning phase."""
        return pd.DataFrame(design.LEARNING_CARDS, columns=FEATURES)

    def search_choices(self) -> pd.DataFrame:
        """The cards of the active learners who chose more than one.

        Returns
        -------
        DataFrame
            participant, trial, x1, x2, x3 and outcome, as `compare_search_models` takes them.
        """
        people = self.participants.query("learning_type == 'active' and horizon > 1")
        rows = self.learning["participant"].isin(people["participant"])
        return self.learning.loc[rows, list(SCHEMAS["learning"].required)].reset_index(drop=True)

    def estimate_errors(self) -> pd.DataFrame:
        """Each estimate, with its error and everything that a regression can use.

        Returns
        -------
        DataFrame
            The estimates, with the person's conditions and any extra columns. `criterion` is the
            true value, and `abs_error` the distance from it. `chance_error` is the error of someone
            who always answers with the middle of the slider.
        """
        table = self._scored("estimates")
        return table.assign(
            abs_error=(table["estimate"] - table["criterion"]).abs(),
            chance_error=(sum(design.OUTCOME_RANGE) / 2 - table["criterion"]).abs(),
        )

    def guessing(self) -> pd.DataFrame:
        """Whose estimates show no knowledge of the function.

        Returns
        -------
        DataFrame
            A row per person who gave estimates. Their `answers` are "constant" if all are the same,
            and "informed" if their correlation with the true values passes a one-sided permutation
            test, whose p value is `p`. The rest are "guessing".
        """
        return classify_answers(self.estimate_errors())

    def pair_answers(self) -> pd.DataFrame:
        """Each choice between two cards, scored.

        Returns
        -------
        DataFrame
            The pairs, with the person's conditions, `correct` as 0 or 1, and `pair_type`, which
            says whether the cards differ in one feature or several.
        """
        table = self._scored("pairs")
        left_wins = table["left_criterion"] > table["right_criterion"]
        differences = (table[LEFT].to_numpy() != table[RIGHT].to_numpy()).sum(axis=1)
        return table.assign(
            correct=((table["choice"] == "left") == left_wins).astype(int),
            pair_type=["one feature" if n == 1 else "several features" for n in differences],
        )

    def bonuses(self) -> pd.DataFrame:
        """What each participant earned, by the paper's rule.

        Returns
        -------
        DataFrame
            A row per person, with their conditions and their `bonus` in dollars.
        """
        errors, answers = self.estimate_errors(), self.pair_answers()
        errors["cents"] = design.estimate_cents(errors["abs_error"])
        answers["cents"] = answers["correct"] * design.PAIR_CENTS
        earned = [table.groupby("participant")["cents"].sum() for table in (errors, answers)]
        people = self._conditions()
        cents = sum(people["participant"].map(each).astype(float).fillna(0) for each in earned)
        return people.assign(bonus=cents / 100)

    def write(self, folder: str | Path) -> None:
        """Write the tables as CSV files, the rows set aside included.

        Parameters
        ----------
        folder : str or Path
            A new or empty folder.
        """
        with new_folder(Path(folder)) as draft:
            if self.agents is not None:
                write_csv(self.agents, draft / "simulation.csv")
            for name in TABLES:
                table = pd.concat([getattr(self, name), self.set_aside.get(name)])
                if len(table) or SCHEMAS[name].needed:
                    in_order = table.sort_values("participant", kind="stable")
                    write_csv(in_order, draft / f"{name}.csv")

    def _conditions(self) -> pd.DataFrame:
        people = _with_extras("participants", self.participants)
        people = people.assign(passive=people["learning_type"].map({"active": 0.0, "passive": 1.0}))
        if people["function_type"].isin(list(design.FUNCTIONS)).all():
            people = people.assign(quadratic=(people["function_type"] == "quadratic").astype(int))
        return people

    def _scored(self, name: str) -> pd.DataFrame:
        table = getattr(self, name)
        types = schema.function_types(table, self.participants)
        truth = {c: schema.true_values(table, c, card, types) for c, card in CRITERIA[name].items()}
        trials = _with_extras(name, table).assign(**truth)
        people = self._conditions()
        # Where both tables have a column, the trial's own value says more.
        shared = [column for column in people if column in trials and column not in CONDITIONS]
        return people.drop(columns=shared).merge(trials, on="participant")


def _with_extras(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """A table's own columns, and the user's where they cannot be taken for one of ours."""
    known = SCHEMAS[name].known(table)
    extras = table.drop(columns=[*known, *CONDITIONS], errors="ignore")
    for column in extras.select_dtypes("str"):
        extras[column] = extras[column].mask(is_missing(extras[column]))
    return table[known].join(extras)


def classify_answers(errors: pd.DataFrame) -> pd.DataFrame:
    """A row per person, whose `answers` are "constant", "guessing" or "informed".

    `p` is the share of shuffles of a person's estimates that agree with the true values at least
    as well as their own order does. A guesser's order is as good as any other.
    """
    rows = []
    for person, own in errors.groupby("participant"):
        said, true = own["estimate"].to_numpy(), own["criterion"].to_numpy()
        rows.append((person, len(said) > 1 and np.ptp(said) == 0, _p_value(said, true)))
    table = pd.DataFrame(rows, columns=["participant", "constant", "p"])
    cases = [(table.pop("constant").astype(bool), "constant"), (table["p"] > ALPHA, "guessing")]
    return table.assign(answers=pd.Series("informed", table.index, dtype=str).case_when(cases))


def _p_value(said: np.ndarray, true: np.ndarray) -> float:
    # Shuffling changes neither mean nor SD, so the sum of products ranks as the correlation does.
    as_good = said[_shuffles(len(said))] @ true >= said @ true - 1e-6
    return (1 + as_good.sum()) / (1 + SHUFFLES)


@lru_cache(maxsize=4)
def _shuffles(n: int) -> np.ndarray:
    """The same for everyone, so that nobody's result depends on who else took part."""
    return np.random.default_rng(0).permuted(np.tile(np.arange(n), (SHUFFLES, 1)), axis=1)
