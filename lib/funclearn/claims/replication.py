"""A user's results in the form, and on the scale, of the published ones. They change no verdict."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd

from funclearn.claims.model_verdicts import UNDECIDED
from funclearn.claims.printed_effects import ESTIMATE
from funclearn.claims.run_tables import NoSuchRow, RunTables, Unavailable
from funclearn.claims.verdicts import typeset
from funclearn.datasets.published import Published
from funclearn.numerals import bayes_factor, interval, number, p_value
from funclearn.study import Study
from funclearn.study.analyses import supported_signs

NOT_AVAILABLE = "not available"
BEST_FOR = "{best_without_random:.4g} of {n} ({best:.4g} if random choice competes)"

type Recipes = Iterable[tuple[str, Callable[[], str]]]  # a claim's key, and how to get its value


def replicate_study(published: Published, study: Study, run: RunTables) -> dict[str, str]:
    """By claim key, the study's value or why there is none. A simulated study gives nothing."""
    if study.simulated:
        return {}
    fitted = chain(_regressions(published, run), _further_analyses(run), _search(published, run))
    return follow(chain(_people(study), fitted))


def follow(recipes: Recipes) -> dict[str, str]:
    values = {}
    for key, recipe in recipes:
        try:
            values[key] = typeset(recipe())
        except Unavailable as reason:
            values[key] = f"{NOT_AVAILABLE} ({reason})"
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
        yield key, partial(estimate, effect)
        yield f"{key}/bf", partial(bayes_factors, effect)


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
    yield "pairs_by_trial", partial(alike, "each answer")
    yield "pairs_by_type", partial(alike, "one feature", "several features")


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
        return {
            "t": f"t({row.n - 1}) = {number(row.t)}",
            "d": number(row.d),
            "p": p_value(row.p),
            "bf": bayes_factor(row.log_bf),
        }[column]

    models = list(published.models.model)
    for model in models:
        yield f"{model}/r2", partial(of_model, model, "{r2:z.2f}")
        yield f"{model}/best", partial(of_model, model, BEST_FOR)
    yield "gp_beats_linear", gp_beats_linear
    yield "best_model", best_model
    for key in ("tau", "beta"):
        yield key, partial(parameter, key)
    for test in published.tests.itertuples():
        for column in ("t", "d", "p", "bf"):
            yield (
                f"{test.first}/{test.second}/{test.subset}/{column}",
                partial(of_test, test, column),
            )
