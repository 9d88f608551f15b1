from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from funclearn import planning
from funclearn.bayes import jzs_log_bf
from funclearn.notices import TUNED
from funclearn.study import searchers

NAME = "09_plan_a_replication"
SMALL = {
    "planned_people": [150, 2600],
    "planned_studies": 40,
    "planned_searchers": [100],
    "planned_cards": [12],
    "pool_agents": 200,
    "paper_agents": 388,
}
OF_MEAN = 0.24**2 + 0.89**2 / 8  # the variance of one person's mean


PRIORS = {  # mean and SD. The default's SD is 0.5·SD(y)/SD(passive), which is SD(y).
    "replication": (0.09, 0.13 / 3.92),
    "scaled default": (0, np.hypot(0.24, 0.89)),
    "paper's": (0, 100),
}


def normal_rates(effect, prior, people):
    """P(BF ≥ 10) and P(BF ≤ 1/10). With known variance, the BF is a ratio of two normals."""
    se, (mean, sd) = 2 * np.sqrt(OF_MEAN / people), prior
    estimates = stats.norm.ppf(np.arange(0.5, 100_000) / 100_000, effect, se)
    log_bf = stats.norm.logpdf(estimates, mean, np.hypot(se, sd))
    log_bf -= stats.norm.logpdf(estimates, 0, se)
    return np.mean(log_bf >= np.log(10)), np.mean(log_bf <= -np.log(10))


def assert_rates_are_normal(run, effect, priors):
    rates = run.table("plan_evidence").query("outcome != 'weak'")
    assert set(rates.prior) == set(priors)
    for row in rates.itertuples():
        real = row.truth == "effect"
        for_effect, against = normal_rates(effect * real, priors[row.prior], row.people)
        expected = for_effect if real == (row.outcome == "strong") else against
        count = round(row.rate * row.studies)
        assert stats.binomtest(count, row.studies, expected).pvalue > 0.001, row


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_derived_sds_give_the_printed_interval_and_are_the_defaults(run):
    plan, paper = run.table("plan_scenario").set_index("source").to_numpy()
    _, person_sd, trial_sd, trials = paper
    se = 2 * np.sqrt((person_sd**2 + trial_sd**2 / trials) / 576)
    assert 3.92 * se == pytest.approx(0.15 - 0.02)
    assert paper == pytest.approx(plan, abs=0.005)
    assert not run.notices


def test_evidence_rates_match_the_closed_form(run):
    assert_rates_are_normal(run, 0.09, PRIORS)
    misled = run.table("plan_misleading").set_index("prior").effect
    wide, replication = misled["paper's"], misled["replication"]
    assert wide > 0.5 and replication < 0.1
    studies = run.table("plan_evidence").studies[0]
    assert run.states(studies, 600, round(wide * studies), round(replication * studies))
    strong = "outcome == 'strong' and truth == 'effect' and prior == 'scaled default'"
    enough = run.table("plan_evidence").query(f"{strong} and rate >= 0.8").people.min()
    assert run.table("plan_people").set_index("prior").effect["scaled default"] == enough > 1000


def test_doubling_the_trials_saves_people(run):
    assert run.states(f"{(0.24**2 + 0.89**2 / 16) / OF_MEAN:.0%}", f"{0.24**2 / OF_MEAN:.0%}")


def test_the_people_needed_match_a_direct_integral(run):
    def power(d, n):
        # The JZS Bayes factor as a noncentral t averaged over a Cauchy prior on the effect.
        effects, ts = np.linspace(-3, 3, 601), np.linspace(2, 4, 41)
        likelihood = stats.nct.pdf(ts[:, None], n - 1, effects * np.sqrt(n))
        marginal = integrate.simpson(likelihood * stats.cauchy.pdf(effects, 0, 0.5**0.5), effects)
        critical = np.interp(np.log(10), np.log(marginal / stats.t.pdf(ts, n - 1)), ts)
        return stats.nct.sf(critical, n - 1, d * np.sqrt(n))

    tests = run.table("plan_printed_tests")
    assert tests["Printed d"].tolist() == [0.67, 0.46, 0.79, 0.86]
    assert tests["People in the paper"].tolist() == [194, 194, 194, 86]
    for d, n in zip(tests["Printed d"], tests["People needed"], strict=True):
        assert power(d, n - 1) < 0.8 <= power(d, n)
    assert run.states(f"{tests['People needed'].max()} active")


def test_gp_ucb_wins_most_when_it_is_true_and_needs_more_than_five_cards(run):
    rates = run.table("plan_models").query("rival == 'all five' and outcome == 'wins'")
    rate = rates.set_index(["population", "cards", "people"]).rate
    everyone, mix = rate["Everyone follows GP-UCB"], rate["The paper's mix"]
    assert everyone[12, 100] > 0.95 and everyone[12, 6] < 0.5
    assert everyone[5, 100] < 0.8 and mix[5, 100] < 0.5  # five cards miss the target rate
    assert mix[12, 6] < everyone[12, 6]
    assert TUNED in run.text


def test_without_followers_gp_ucb_wins_the_tests_but_not_the_count(run):
    five = run.table("plan_nobody").set_index("Population").loc["Five rivals"]
    assert five["Beats all (%)"] > 10 and five["89 or more (%)"] == 0
    assert run.states(f"{five['Beats all (%)']:.0f}%", f"{five['Best for']:.0f}", 89)
    best = run.table("plan_nobody").set_index("Population")["Best for"]
    assert best["With GP-UCB"] > 2 * best["Five rivals"]


@pytest.fixture(scope="module")
def tried(run_notebook):
    edits = [("[0.04, 0.055, 0.07], [2.5, 3.5, 5]", "[0.04, 0.055, 0.07], [3.5]")]
    return run_notebook(NAME, tried=True, edits=edits, effect_prior_sd=5, retune=True, **SMALL)


@pytest.mark.slow
@pytest.mark.xdist_group(NAME)
def test_the_search_finds_the_tuned_temperature(tried):
    assert tried.table("plan_tuning").set_index("τ")["β 3.5"].idxmin() == searchers.TUNED.tau


@pytest.mark.slow
@pytest.mark.xdist_group(NAME)
def test_the_rates_without_followers_are_those_of_plain_resampling(tried):
    rivals = replace(searchers.TUNED, mix=dict(list(searchers.MODEL_MIX.items())[1:]))
    pool = planning.play_paper(rivals.draw(388, np.random.default_rng(1)), 1, workers=1)
    rng, wins = np.random.default_rng(0), []
    for _ in range(400):
        study = np.vstack([rng.choice(pool.loc[c], n) for c, n in {5: 97, 22: 97}.items()])
        t = stats.ttest_rel(study[:, :1], study[:, 1:]).statistic.min()
        wins.append(t > 0 and jzs_log_bf(t, 194) > np.log(10))
    five = tried.table("plan_nobody").set_index("Population").loc["Five rivals"]
    assert stats.binomtest(sum(wins), 400, five["Beats all (%)"] / 100).pvalue > 0.001
    assert five["Best for"] == pytest.approx(194 * (pool.idxmax(axis=1) == "GP-UCB").mean())


@pytest.mark.slow
@pytest.mark.xdist_group(NAME)
def test_the_things_to_try(tried):
    assert_rates_are_normal(tried, 0.045, PRIORS | {"narrow": (0, 0.1), "your own": (0, 5)})
    rates = tried.table("plan_models").query(
        "rival == 'all five' and people == 100 and cards == 12"
    )
    rate = rates.set_index(["population", "outcome"]).rate["Everyone follows GP-mean"]
    assert rate["wins"] < 0.05 and rate["loses"] > 0.8
