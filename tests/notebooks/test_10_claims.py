from dataclasses import replace

import pytest

import funclearn as fl


def findings(run):
    marked = (output for output in run.outputs if output.get("metadata", {}).get("finding"))
    return [output["data"]["text/markdown"] for output in marked]


@pytest.mark.lengthy
def test_the_findings_follow_the_verdicts(run_notebook):
    run = run_notebook("10_claims")
    doozandeh, jones, factors = findings(run)
    assert doozandeh.startswith("**Doozandeh: we recompute 47 of 75 printed results**, 44 of")
    assert jones.startswith("**Jones et al.: 49 of 98 ") and "2 differ, and 8 are open" in jones
    assert factors.startswith("**2 of Jones et al.'s 20 regression Bayes factors exceed")
    assert "8 disagree with their intervals and the stated prior, and 4 of those" in factors

    # 0.65 [0.12, 1.12] has z = 0.655 / (0.99 / 3.92) at most, and so exp(z²/2) = 28.9.
    implied = run.table("claims_bayes_factors").set_index("effect")
    assert implied.ceiling_high["Appendix C, learning type"] == pytest.approx(28.9, abs=0.05)
    (table,) = (line for line in run.text.split("\n\n") if "SD 100 SD 10" in line)
    assert all(f"{effect} " in table for effect in implied.index) and len(implied) == 20
    assert table.count("open: above the ceiling") == 2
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
    _, jones, _, yours = findings(run)
    assert "3 differ, and 3 are open" in jones and "a value for 3 printed" in yours
    assert claims.replication["participants"] == "24" and "no effects.csv" in run.text
