import pytest


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_tables_describe_the_study(run, study):
    assert not run.notices and run.states(study.stamp)
    assert run.table("participants").participants.sum() == 720
    assert run.states(study.search_choices().participant.nunique())

    rows = study.estimates.merge(study.participants).query("function_type == 'quadratic'")
    rows["error"] = rows.eval("abs(estimate - (21 - x1 ** 2 + 3 * x2 + x3))")
    people = rows.groupby(["learning_type", "trial_type", "participant"]).error.mean()
    saved = run.table("descriptives").set_index(["function_type", "learning_type", "measure"])
    for (learning, kind), means in people.groupby(["learning_type", "trial_type"]):
        row = saved.loc["quadratic", learning, f"{kind} error"]
        assert (row["count"], row["mean"]) == pytest.approx((len(means), means.mean()))
    # The eight corners give 0, 4, 12, 16, 24, 28, 36 and 40 under either function.
    assert set(saved.chance[:, :, "extrapolation error"]) == {12}
    assert set(saved.chance[:, :, "share of pairs correct"]) == {0.5}
    constant = (study.estimates.groupby("participant").estimate.nunique() == 1).sum()
    assert run.states(constant, "constant")

    left_out = sum(map(len, study.set_aside.values()))
    assert run.table("exclusions").rows.sum() == left_out and f"**{left_out}**" in run.text
    assert f"**{100 * run.table('bonuses').bonus.mean():.0f} cents**" in run.text


@pytest.mark.slow
def test_things_to_try(run_notebook):
    run = run_notebook("01_data", tried=True)
    assert run.table("participants").participants.sum() == 200
    errors = run.table("descriptives").query("measure == 'extrapolation error'")
    errors = errors.query("learning_type != 'none'").groupby("function_type")["mean"].mean()
    assert errors["valley"] > 1.5 * errors["sum"]
