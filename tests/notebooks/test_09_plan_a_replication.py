import numpy as np
import pytest
from scipy import integrate, stats

NAME = "09_plan_a_replication"
SMALL = {
    "planned_people": [150, 2600],
    "planned_studies": 40,
    "planned_searchers": [6, 100],
    "planned_cards": [5, 12],
    "pool_agents": 200,
    "workers": 1,
}
OF_MEAN = 0.24**2 + 0.89**2 / 8  # the variance of one person's mean


def normal_rates(effect, prior_sd, people):
    """P(BF ≥ 10) and P(BF ≤ 1/10). With known variance, BF = √(1 − k)·exp(k·z²/2)."""
    se = 2 * np.sqrt(OF_MEAN / people)
    k = prior_sd**2 / (prior_sd**2 + se**2)
    z = np.sqrt(np.maximum(2 * np.log(np.array([10, 0.1]) / np.sqrt(1 - k)) / k, 0))
    beyond = stats.norm.sf(z, effect / se) + stats.norm.cdf(-z, effect / se)
    return beyond[0], 1 - beyond[1]


def assert_rates_are_normal(run, effect, prior_sds):
    rates = run.table("plan_evidence").query("outcome != 'weak'")
    assert set(rates.prior) == set(prior_sds)
    for row in rates.itertuples():
        real = row.truth == "effect"
        for_effect, against = normal_rates(effect * real, prior_sds[row.prior], row.people)
        expected = for_effect if real == (row.outcome == "strong") else against
        count = round(row.rate * row.studies)
        assert stats.binomtest(count, row.studies, expected).pvalue > 0.001, row


@pytest.fixture(scope="module")
def run(run_notebook):
    return run_notebook(NAME, **SMALL)


@pytest.mark.lengthy
def test_the_derived_sds_give_the_printed_interval_and_are_the_defaults(run):
    plan, paper = run.table("plan_scenario").set_index("source").to_numpy()
    _, person_sd, trial_sd, trials = paper
    se = 2 * np.sqrt((person_sd**2 + trial_sd**2 / trials) / 576)
    assert 3.92 * se == pytest.approx(0.15 - 0.02)
    assert paper == pytest.approx(plan, abs=0.005)
    assert not run.notices


@pytest.mark.lengthy
def test_evidence_rates_match_the_closed_form(run):
    # The default prior's SD is 0.5·SD(y)/SD(passive), which is SD(y).
    assert_rates_are_normal(run, 0.09, {"scaled default": np.hypot(0.24, 0.89), "paper's": 100})
    assert "(prior: paper's; truth: effect; 150 people)" in run.text
    assert run.table("plan_people").set_index("prior").effect["scaled default"] == 2600


@pytest.mark.lengthy
def test_doubling_the_trials_saves_people(run):
    assert f"**{(0.24**2 + 0.89**2 / 16) / OF_MEAN:.0%}** as many people" in run.text
    assert f"below {0.24**2 / OF_MEAN:.0%}" in run.text


@pytest.mark.lengthy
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
    assert f"**{tests['People needed'].max()} active learners**" in run.text


@pytest.mark.lengthy
def test_gp_ucb_wins_most_when_it_is_true_and_needs_more_than_five_cards(run):
    rates = run.table("plan_models").query("rival == 'all five' and outcome == 'wins'")
    rate = rates.set_index(["population", "cards", "people"]).rate
    everyone, nobody = rate["Everyone follows GP-UCB"], rate["Nobody follows GP-UCB"]
    assert everyone[12, 100] > 0.95 and everyone[5, 100] < 0.5 and everyone[12, 6] < 0.5
    assert 0 < nobody[12, 100] < everyone[12, 100]
    assert f"**{nobody[12, 100]:.0%}** of studies in which nobody follows it" in run.text


@pytest.mark.slow
def test_the_things_to_try(run_notebook):
    run = run_notebook(NAME, tried=True, effect_prior_sd=5, **SMALL)
    sds = {"scaled default": np.hypot(0.24, 0.89), "narrow": 0.1, "paper's": 100, "your own": 5}
    assert_rates_are_normal(run, 0.045, sds)
    rates = run.table("plan_models").query("rival == 'all five' and people == 100 and cards == 12")
    rate = rates.set_index(["population", "outcome"]).rate["Everyone follows GP-mean"]
    assert rate["wins"] < 0.05 and rate["loses"] > 0.8
