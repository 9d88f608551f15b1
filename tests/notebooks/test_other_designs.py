"""The pages that take a user's study, on designs that lack something."""

import pytest

pytestmark = pytest.mark.slow


def skipped(run):
    assert {notice["status"] for notice in run.notices} == {"skipped"}
    return [notice["what"] for notice in run.notices]


def test_a_pilot_of_twelve_people(run_notebook, write_study, tmp_path):
    study = {"data": str(write_study(tmp_path / "study", 12)), "out": tmp_path}
    run_notebook("01_data", **study)
    assert run_notebook("02_behaviour", **study).table("effects").log_bf.notna().any()
    robustness = run_notebook("03_robustness", calibration_data_sets=200, **study)
    assert "skipped" in {notice["status"] for notice in robustness.notices}
    run_notebook("04_search_models", **study)
    run_notebook("05_recovery", recovery_agents=4, replays=5, **study)
    assert run_notebook("10_claims", **study).table("claims").replication.notna().any()


def test_active_learners_on_one_function_without_pairs(run_notebook, write_study, tmp_path):
    def keep_few(tables):
        kept = "function_type == 'linear' and learning_type == 'active'"
        tables["participants"] = tables["participants"].query(kept)
        del tables["pairs"]

    study = {"data": str(write_study(tmp_path / "study", 150, keep_few)), "out": tmp_path}
    run_notebook("01_data", **study)

    run = run_notebook("02_behaviour", **study)
    effects = run.table("effects").query("prior == 'paper'").set_index(["analysis", "term"])
    assert effects.status["recall"].to_dict() == {
        "horizon_z": "ok",
        "passive": "skipped",
        "quadratic": "skipped",
    }
    assert set(effects.status["pairs"]) == {"skipped"}
    assert "The Bayes factor by hand" in skipped(run)
    assert "simulated" not in run.text.lower()

    run = run_notebook("04_search_models", gp_refit_from=1, hierarchical=False, **study)
    starts = run.table("search_refit_from").set_index("Refits from card")["GP-UCB"]
    assert starts[1] == pytest.approx(run.table("search_models").set_index("model").r2["GP-UCB"])
    assert not (tmp_path / "tables" / "search_population.csv").exists()

    run_notebook("05_recovery", recovery_agents=4, replays=5, **study)
    run_notebook("10_claims", **study)
