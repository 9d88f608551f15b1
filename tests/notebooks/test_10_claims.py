from dataclasses import replace

import pytest

import funclearn as fl


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_sentences_follow_the_verdicts(run):
    d, j = (rows.verdict.value_counts() for _, rows in run.table("claims").groupby("paper"))
    assert (d["reproduced"], d["reconstructed"], d["needs data"], d.sum()) == (3, 44, 24, 75)
    assert (j["needs data"], j["differs"], j["open question"], j.sum()) == (49, 2, 8, 98)
    assert run.states(3 + 44, 44, "inferred") and run.states("2 differ", 8, "open questions")
    assert run.states("2 printed Bayes factors") and run.states(8, 20, 4)

    # Over 2, 3 and 4, −x² is −6x + 25/3 and a rest of variance 2/9. Each feature's variance is 2/3.
    plane = (6**2 + 3**2 + 1) * 2 / 3
    assert run.states(f"{plane / (plane + 2 / 9):.1%}", 0, f"{-6 + 25 / 3 + 1:.1f}")

    # 0.65 [0.12, 1.12] has z = 0.655 / (0.99 / 3.92) at most, and so exp(z²/2) = 28.9.
    implied = run.table("claims_bayes_factors").set_index("effect")
    assert implied.ceiling_high["Appendix C, learning type"] == pytest.approx(28.9, abs=0.05)
    (table,) = (line for line in run.text.split("\n\n") if "SD 100 SD 10" in line)
    assert all(f"{effect} " in table for effect in implied.index) and len(implied) == 20
    assert table.count("above the ceiling") == implied.above_ceiling.sum() == 2
    assert "Effect Verdict Printed" in table and "<\N{NO-BREAK SPACE}0.001" in run.text
    assert len(run.table("claims")) == 75 + 98 and "no replication" in run.text


@pytest.mark.slow
def test_things_to_try_beside_a_replication(run_notebook, tmp_path):
    replace(fl.simulate_study(participants=24), agents=None).write(tmp_path / "study")
    run = run_notebook("10_claims", tried=True, data=str(tmp_path / "study"))
    claims = run.table("claims").set_index("key")
    assert set(claims.index[claims.verdict == "open question"]) == {
        "extrapolation/passive/bf",
        "Appendix C/passive/bf",
        "Appendix C maximal/passive/bf",
    }
    assert claims.verdict["GP-UCB/GP-mean/all/d"] == "differs"
    assert run.states("3 differ", 3, "open") and run.states("Your data", 3)
    assert claims.replication["participants"] == "24" and "not available" not in run.text
    assert run.text.count("no effects.csv") == 1
