"""A user's results in the form, and on the scale, of the published ones. They change no verdict."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from funclearn.claims.printed_effects import ESTIMATE
from funclearn.claims.verdicts import UNDECIDED, describe, typeset
from funclearn.confidence import VARIANTS, compare_variants
from funclearn.datasets.doozandeh import SCALE, table2_pairs
from funclearn.datasets.published import Published
from funclearn.files.pairs import read_predictions
from funclearn.numerals import bayes_factor, interval, number, p_value
from funclearn.study import Study
from funclearn.study.analyses import supported_signs

BEST_FOR = "{best_without_random:.4g} of {n} ({best:.4g} if random choice competes)"

# A claim's key, a function that gives its value or raises `Unavailable`, and its arguments.
type Recipes = Iterable[tuple[str, Callable[..., str], *tuple[Any, ...]]]


class Unavailable(Exception):
    """A replication has no value for a claim; the message says why."""


class NoSuchRow(Unavailable):
    """The table is there, but does not mention what was asked for."""


@dataclass(frozen=True)
class RunTables:
    """The tables that other notebooks saved in the same run.

    Parameters
    ----------
    out : str, Path or None
        The run's output folder. With None, there are no tables.
    """

    out: str | Path | None

    def rows(self, name: str, **where: object) -> pd.DataFrame:
        """The rows of a table that match and were not skipped.

        Parameters
        ----------
        name : str
            The table's name, without `.csv`.
        **where : object
            The value that each of these columns must have.

        Returns
        -------
        DataFrame

        Raises
        ------
        Unavailable
            If there are none, if one failed, or if the table is from simulated data.
        """
        if self.out is None or not (path := Path(self.out, "tables", f"{name}.csv")).is_file():
            raise Unavailable(f"this run has no {name}.csv")
        table = pd.read_csv(path)
        if "simulated" in table:
            raise Unavailable(f"{name}.csv is from simulated data")
        for column, value in where.items():
            table = table[table[column] == value]
        if table.empty:
            raise NoSuchRow(f"{name}.csv has no such row")
        if "status" not in table:
            return table
        ok, failed = table[table.status == "ok"], table[table.status == "failed"]
        if ok.empty or len(failed):
            row = (failed if len(failed) else table).iloc[0]
            raise Unavailable(f"{row.status}: {row.reason}")
        return ok

    def row(self, name: str, **where: object) -> pd.Series:
        """The first of `rows`.

        Parameters
        ----------
        name : str
            The table's name, without `.csv`.
        **where : object
            The value that each of these columns must have.

        Returns
        -------
        Series
        """
        return self.rows(name, **where).iloc[0]


def replicate_study(published: Published, study: Study, run: RunTables) -> dict[str, str]:
    """A study's results, in the form of those of Jones et al.

    Parameters
    ----------
    published : Published
        The printed results.
    study : Study
        A simulated one gives nothing.
    run : RunTables
        The tables that the notebooks made from that study.

    Returns
    -------
    dict
        By the `key` of `check_claims`, the value as text, or why there is none.
    """
    if study.simulated:
        return {}
    fitted = [*_regressions(published, run), *_further_analyses(run), *_search(published, run)]
    return _follow([*_people(study), *fitted])


def _follow(recipes: Recipes) -> dict[str, str]:
    values = {}
    for key, recipe, *arguments in recipes:
        try:
            values[key] = typeset(recipe(*arguments))
        except Unavailable as reason:
            values[key] = f"not available ({reason})"
    return values


def _people(study: Study) -> Recipes:
    def bonus() -> str:
        if study.pairs.empty or study.estimates.empty:
            raise Unavailable("the bonus needs both tests")
        dollars = study.bonuses().bonus
        return f"{dollars.mean():.2f}" + (f" ({dollars.std():.2f})" if len(dollars) > 1 else "")

    yield "participants", lambda: str(len(study.participants))
    yield "searchers", lambda: str(study.search_choices().participant.nunique())
    yield "bonus", bonus


def _regressions(published: Published, run: RunTables) -> Recipes:
    def row(table: str, effect: Any, **where: str) -> pd.Series:
        name = "appendix_" * effect.analysis.startswith("Appendix") + table
        term = "horizon_z" if effect.term == "horizon" else effect.term
        return run.row(name, analysis=effect.analysis, term=term, **where)

    def compared(effect: Any) -> pd.Series:
        with suppress(NoSuchRow):  # the next table says why a term is not in the model
            row("effects", effect, prior="scaled")  # if there is no fit, this table says why
        return row("replication", effect)

    def estimate(effect: Any) -> str:
        found = compared(effect)
        text = f"{interval(*found[ESTIMATE] / found.unit)}."
        if pd.notna(found.log_bf):
            text += f" Replication BF {bayes_factor(found.log_bf)}: {found.verdict}."
        elif pd.notna(found.verdict):
            text += f" By the default prior: {found.verdict}."
        return f"{text} {found.reason}" if pd.notna(found.reason) else text

    def bayes_factors(effect: Any) -> str:
        log_bf = compared(effect).log_bf
        others = _under_both_priors(lambda prior: row("effects", effect, prior=prior).log_bf)
        return f"{bayes_factor(log_bf)} (replication), {others}" if pd.notna(log_bf) else others

    for effect in published.effects.itertuples():
        key = f"{effect.analysis}/{effect.term}"
        yield key, estimate, effect
        yield f"{key}/bf", bayes_factors, effect


def _further_analyses(run: RunTables) -> Recipes:
    def interactions() -> str:
        tested = partial(run.rows, "interactions")
        largest = _under_both_priors(lambda prior: tested(prior=prior).log_bf.max())
        return f"largest of {len(tested(prior='paper'))}: {largest}"

    def intercept_enough() -> str:
        factors = _under_both_priors(lambda prior: -run.row("random_effects", prior=prior).log_bf)
        return f"Bayes factor in its favour: {factors}"

    def conclusions(name: str, analysis: str) -> pd.Series:
        return supported_signs(run.rows(name, analysis=analysis, prior="scaled").set_index("term"))

    def alike(*analyses: str) -> str:
        main = conclusions("effects", "pairs")
        gaps = pd.concat(conclusions("pair_effects", f"pairs, {a}") - main for a in analyses)
        return f"the same conclusion in {(gaps == 0).sum()} of {gaps.count()} tests"

    yield "interactions", interactions
    yield "intercept_enough", intercept_enough
    yield "pairs_by_trial", alike, "each answer"
    yield "pairs_by_type", alike, "one feature", "several features"


def _under_both_priors(log_bf: Callable[[str], float]) -> str:
    paper, scaled = bayes_factor(log_bf("paper")), bayes_factor(log_bf("scaled"))
    return f"{scaled} (default), {paper} (paper's prior)"


def _search(published: Published, run: RunTables) -> Recipes:
    def of_model(model: str, template: str) -> str:
        return template.format(**run.row("search_models", model=model))

    def beats_random(model: str) -> bool:
        return bool(run.row("search_models", model=model).beats_random)

    def better(first: str, second: str) -> str:
        return str(run.row("search_verdicts", first=first, second=second).verdict)

    def undecided() -> str:
        return UNDECIDED + ": no model beats random choice" * (not any(map(beats_random, models)))

    def gp_beats_linear() -> str:
        winners = [better(m, m.replace("GP", "linear")) for m in models if m.startswith("GP")]
        if any(winner.startswith("linear") for winner in winners):
            return "no"
        return undecided() if UNDECIDED in winners else "yes"

    def best_model() -> str:
        best = (m for m in models if all(better(m, rival) == m for rival in models if rival != m))
        return next(best, None) or undecided()

    def parameter(name: str) -> str:
        if not beats_random("GP-UCB"):
            return f"{UNDECIDED}: GP-UCB does not beat random choice"
        return of_model("GP-UCB", f"{{{name}_mean:.3g}} (median {{{name}_median:.3g}})")

    def of_test(test: Any, column: str) -> str:
        row = run.row("search_tests", first=test.first, second=test.second, subset=test.subset)
        if pd.isna(row.t):
            raise Unavailable("the gap between the models does not vary over people")
        if column in ("p", "bf") and row.verdict == UNDECIDED:
            return f"{UNDECIDED}: {row.reason}"
        texts = {"t": f"t({row.n - 1}) = {number(row.t)}", "d": number(row.d), "p": p_value(row.p)}
        return bayes_factor(row.log_bf) if column == "bf" else texts[column]

    models = list(published.models.model)
    for model in models:
        yield f"{model}/r2", of_model, model, "{r2:z.2f}"
        yield f"{model}/best", of_model, model, BEST_FOR
    yield "gp_beats_linear", gp_beats_linear
    yield "best_model", best_model
    for key in ("tau", "beta"):
        yield key, parameter, key
    for test in published.tests.itertuples():
        for column in ("t", "d", "p", "bf"):
            yield f"{test.first}/{test.second}/{test.subset}/{column}", of_test, test, column


def replicate_ratings(
    published: Published, ratings: pd.DataFrame, run: RunTables
) -> dict[str, str]:
    """People's confidence in Table 2's sets, in the form of Doozandeh's results.

    Parameters
    ----------
    published : Published
        The printed results.
    ratings : DataFrame
        trial, confidence and perhaps participant.
    run : RunTables
        The tables that `06_confidence` made from those ratings.

    Returns
    -------
    dict
        By the `key` of `check_claims`, the value as text, or why there is none.
    """

    def error(variant: str) -> str:
        row = run.row("confidence_errors", variant=variant, table2=True)
        return f"{row.error:.2f} (over {row.trials} trials)"

    errors = [(f"error_{variant}", error, variant) for variant in VARIANTS]
    return _follow([*errors, *_by_trial(published, ratings)])


def replicate_predictions(
    published: Published, path: str | Path, columns: Mapping[str, str] | None = None
) -> dict[str, str]:
    """People's mean predictions for Table 2's sets, in the form of Doozandeh's results.

    Parameters
    ----------
    published : Published
        The printed results.
    path : str or Path
        A table of trial, cue and prediction.
    columns : mapping, optional
        Maps the file's column names to ours.

    Returns
    -------
    dict
        By the `key` of `check_claims`, the value as text, or why there is none.
    """
    table = read_predictions(path, table2_pairs(), columns, scale=SCALE)
    given = table.groupby(["trial", "cue"]).prediction.mean()
    asked = published.predictions.join(given, on=["trial", "cue"])

    def means(rows: pd.DataFrame) -> str:
        if rows.prediction.isna().any():
            raise Unavailable("nobody predicted at one of these cues")
        return describe(rows.prediction.tolist())

    def error() -> str:
        if (distances := (asked.prediction - asked.model).abs().dropna()).empty:
            raise Unavailable("nobody predicted at these cues")
        return f"{distances.mean():.2f} (over {len(distances)} cues)"

    by_trial = [(f"human/{k}", means, rows) for k, rows in asked.groupby("trial")]
    return _follow([*by_trial, ("prediction_error", error)])


def _by_trial(published: Published, ratings: pd.DataFrame) -> Recipes:
    model = compare_variants(table2_pairs()).set_index("trial")
    by_trial = ratings.groupby("trial").confidence
    means, sds = by_trial.mean().reindex(model.index), by_trial.std().reindex(model.index)
    disputed = [int(k) for k in published.statements.published["most_disputed"].split(", ")]

    def complete(values: pd.Series) -> pd.Series:
        if values.isna().any():
            raise Unavailable(f"too few ratings of trial {values.isna().idxmax()}")
        return values

    def distance(trial: int) -> str:
        return describe([abs(complete(means[[trial]]).item() - model.confidence[trial])])

    def unrelated() -> str:
        values = complete(means[model.curve.isna()])
        return f"{values.min():.2f} to {values.max():.2f}"

    def less_disputed() -> str:
        return describe(bool(complete(sds)[[2, 6, 10]].max() < sds[disputed].min()))

    def confident() -> str:
        complete(means[[9]])
        above = by_trial.get_group(9) > 5
        return f"{above.sum()} of {len(above)}"

    yield "distance_1", distance, 1
    yield "distance_3", distance, 3
    yield "unrelated_confidence", unrelated
    yield "most_disputed", lambda: describe(complete(sds).nlargest(len(disputed)).index.tolist())
    yield "less_disputed", less_disputed
    yield "trial_9_confident", confident
    if "participant" in ratings:
        yield "test_students", lambda: str(ratings.participant.nunique())
