import pytest

NAME = "12_explaining_the_effects"
QUICK = {"account_copies": 2, "fresh_studies": 10}


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_only_an_expected_rise_gives_the_largest_effect(run):
    assert not run.notices
    scores = run.table("explaining_predictions").set_index("Account")
    effect, hidden = scores["Function effect on extrapolation"], scores["χ², 7 hidden"]
    assert 0.55 < effect["Expects a rise"] < 1.1 and effect["No direction"] < 0.3
    assert 2 * hidden["Expects a rise"] < hidden["No direction"]

    errors = run.table("explaining_next_study").set_index(["Account", "function_type"])["mean"]
    cost = errors.unstack()["falling line"] - errors.unstack()["linear"]
    assert cost["Expects a rise"] > 4 and abs(cost["No direction"]) < 2


def test_the_default_study_has_most_printed_effects_on_fresh_seeds(run):
    accounts = run.table("explaining_accounts").set_index("Parameter")
    assert accounts["Default study"]["Inside, of 17"] > 17 / 2


@pytest.mark.slow
def test_things_to_try(run_notebook):
    run = run_notebook(NAME, tried=True, seed=3, **QUICK)
    assert "χ², 10 hidden" in run.table("explaining_predictions")
    accounts = run.table("explaining_accounts").set_index("Parameter")
    assert accounts.loc["χ²"].drop("simulated").astype(float).idxmin().endswith("none constant")
    errors = run.table("explaining_next_study").query("Account == 'Expects a rise'")
    errors = errors.set_index("function_type")["mean"]
    assert errors["rising curve"] < errors["falling line"] - 3

    # On seeds that it was not fitted to, the stored account does as well as a new fit.
    chi_squared = accounts.loc["χ²"]
    assert chi_squared["Default study"] < 1.5 * chi_squared["Expects a rise"]
