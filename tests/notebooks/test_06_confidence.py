import numpy as np
import pandas as pd
import pytest

from funclearn import judge_relation
from funclearn.datasets.doozandeh import table2_pairs, table2_predictions

# From two other implementations of the same reading of the paper.
CONFIDENCES = np.array([4.691, 7.024, 6.369, 0, 0, 7.916, 8.794, 0, 0, 8.168, 7.538, 7.025])


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_papers_results(run):
    assert run.table("confidence").confidence.tolist() == pytest.approx(CONFIDENCES, abs=0.001)
    ours = run.table("confidence_predictions").ours
    assert ours.tolist() == pytest.approx(table2_predictions().model.tolist(), abs=0.01)
    gaps = run.table("confidence_gaps")
    assert gaps["Gap between models"].round(2).tolist() == [1.81, 0.81]
    assert gaps["Possible"].all()
    assert run.table("confidence_readings").iloc[:, 1].tolist() == ["none", "none", "10"]
    noise = run.table("confidence_noise").set_index("n")
    assert noise.simulated.all()
    assert noise.rate[3] == 1 > noise.rate[4] > noise.rate[12]

    assert run.states(f"{CONFIDENCES[5]:.2f}")
    (finding,) = run.findings
    assert finding.startswith("**Doozandeh's model of confidence can be rebuilt.**")
    assert "all 24" in finding and "inferred" in finding
    assert run.states("On average", f"{(ours - table2_predictions().human).abs().mean():.2f}")
    assert run.states("fit alone", "6, 7", "6, 7")
    assert run.states(", ".join(map(str, np.flatnonzero(CONFIDENCES == 0) + 1)))
    assert not run.notices


@pytest.mark.slow
def test_a_replications_errors(run_notebook, tmp_path):
    ratings = pd.DataFrame({"trial": [1, 1, 4, 6], "confidence": [0, 10, 1, 8]})
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    run = run_notebook("06_confidence", noise_samples=5, ratings_file=f"{tmp_path}/ratings.csv")

    errors = run.table("confidence_errors").set_index("variant")
    expected = abs(CONFIDENCES[[0, 3, 5]] - [5, 1, 8]).mean()
    assert errors.error["standard"] == pytest.approx(expected, abs=0.001)
    assert errors.table2.all() and (errors.trials == 3).all()
    assert run.table("confidence_ratings").human.tolist() == [5, 1, 8]
    assert run.states("3 of 12", errors.error.idxmin().capitalize()) and not run.notices


@pytest.mark.slow
def test_things_to_try_on_pairs_of_your_own(run_notebook, tmp_path):
    x, odd = np.arange(1.0, 13), r"$\oops$ <b>"
    sets = {odd: 3 + np.cos(2 * np.pi * x / 5), "flat": 0 * x}
    own = pd.concat(pd.DataFrame({"trial": k, "cue": x, "criterion": y}) for k, y in sets.items())
    own.to_csv(tmp_path / "pairs.csv", index=False)
    pd.DataFrame({"trial": [odd], "confidence": 4}).to_csv(tmp_path / "ratings.csv", index=False)
    files = {f"{name}_file": str(tmp_path / f"{name}.csv") for name in ("pairs", "ratings")}
    run = run_notebook("06_confidence", tried=True, noise_samples=40, **files)

    def confidence(ease, fit, n):
        return 5 * (2 * ease + 4.5 * fit - 4.5 * n**-1.7 - 3.2)

    table = run.table("confidence").set_index("trial")
    assert table.curve[[6, 9]].tolist() == [10, 11]
    assert table.confidence[2] == pytest.approx(confidence(0.115, 1, 3))
    trial9 = table2_pairs().query("trial == 9")
    falling_line = judge_relation(np.cos(2 * np.pi * trial9.cue / 5), trial9.criterion).goodness[2]
    assert table.confidence[9] == pytest.approx(confidence(0.08, falling_line, 10))
    assert "is not rebuilt" in run.findings[0] and "all 24" not in run.findings[0]
    assert run.table("confidence_noise").query("n >= 10").rate.max() < 0.1

    judged = run.table("confidence_own").set_index("trial")
    assert judged.confidence.to_dict() == pytest.approx({odd: confidence(0.08, 1, 12), "flat": 0})
    assert not run.table("confidence_own_errors").table2.any()
