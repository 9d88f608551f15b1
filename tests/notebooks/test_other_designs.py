"""The pages that take a user's study, on designs that are not the paper's."""

from pathlib import Path

import pandas as pd
import pytest
from nbclient.exceptions import CellExecutionError

from funclearn.confidence import compare_variants, confidence_errors
from funclearn.datasets.doozandeh import table2_pairs
from funclearn.tasks import collect

pytestmark = pytest.mark.slow

RECORDS = Path(__file__).parents[1] / "tasks" / "scripted_records_v1"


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


def test_pages_that_need_searchers_end_early_and_say_why(run_notebook, write_study, tmp_path):
    def nobody_active(tables):
        tables["participants"] = tables["participants"].query("learning_type == 'passive'")

    study = {"data": str(write_study(tmp_path / "study", 80, nobody_active)), "out": tmp_path}
    run_notebook("01_data", **study)
    for name, few in {"04_search_models": {}, "05_recovery": {"recovery_agents": 4}}.items():
        with pytest.raises(CellExecutionError, match="Unsupported: No active learner"):
            run_notebook(name, **few, **study)
    claims = run_notebook("10_claims", **study).table("claims").set_index("key")
    assert claims.replication["searchers"] == "0"


def test_one_persons_records_from_the_browser_tasks(run_notebook, tmp_path):
    collect(RECORDS, folder := tmp_path / "study")
    assert run_notebook("01_data", data=str(folder)).table("bonuses").bonus.tolist() == [0.58]
    models = run_notebook("04_search_models", data=str(folder)).table("search_models")
    assert models["n"].tolist() == [1] * 6 and "simulated" not in models
    ratings = folder / "ratings.csv"
    run = run_notebook("06_confidence", noise_samples=5, ratings_file=str(ratings))
    errors = run.table("confidence_errors").set_index("variant")["error"]
    direct = confidence_errors(compare_variants(table2_pairs()), pd.read_csv(ratings))
    assert errors.to_dict() == pytest.approx(direct.to_dict())
