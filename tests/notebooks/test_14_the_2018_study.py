"""The page on the 2018 study, against plain statistics on the same files."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_results(run, open_data):
    assert not run.notices
    for table in (run.folder / "tables").iterdir():
        assert len(pd.read_csv(table)) < 10, f"{table.name} is no aggregate"

    folder = open_data / "jones2018"
    rows = pd.read_csv(folder / "estimates.csv").merge(pd.read_csv(folder / "participants.csv"))
    rows["error"] = rows.eval("abs(estimate - (6 * x1 + 3 * x2 + x3 - 10))")
    varied = rows[rows.groupby("participant").estimate.transform("max") > 0]
    effects = run.table("study2018_effects").set_index(["sample", "analysis"])
    for sample, own in {"Everyone": rows, "Without constant answers": varied}.items():
        means = own.groupby(["trial_type", "learning_type", "participant"]).error.mean()
        for test in own.trial_type.unique():
            exact = stats.ttest_ind(means[test, "passive"], means[test, "active"])
            ends = effects.loc[(sample, test), ["hdi_low", "hdi_high"]].tolist()
            assert ends == pytest.approx(exact.confidence_interval(), abs=0.15)
    assert set(effects.verdict) == {"undecided"}

    # The two-sample formula: 2.8 standard errors of a difference must fit into the effect.
    means = rows.query("trial_type == 'extrapolation'").groupby("participant").error.mean()
    needed = 4 * (2.8 * means.std() / effects.printed["Everyone", "extrapolation"]) ** 2
    assert run.table("study2018_power")["People for 80%"][0] == pytest.approx(needed, rel=0.1)

    models = run.table("study2018_models").set_index("model").dropna(subset="printed")
    assert len(models) == 6 and models.r2.abs().max() < 0.02 and not models.beats_random.any()
    assert run.states("none", "random")
    free = 1 - math.log(math.perm(27, 22)) / (22 * math.log(27))
    assert run.states(f"{free:.3f}", 22)
    passive = run.table("study2018_scorings").query("People == 'passive'").set_index("Scored among")
    best = passive[models.index].max(axis=1)
    assert best["hidden cards"].max() < 0 and 0.05 < best["all 27 cards"].max() < free


@pytest.mark.slow
def test_things_to_try(run_notebook, open_data):
    run = run_notebook("14_the_2018_study", tried=True)
    informed = run.table("study2018_people").set_index("Estimates").Active["informed"]
    assert run.states(f"{informed} people who chose")
    # Such a GP knows only which cards it has seen, and pays for one parameter.
    scores = run.table("study2018_scorings").set_index(["Scored among", "GP", "People"])
    known = 1 - (np.log(27 - np.arange(22)).sum() + 1) / (22 * np.log(27))
    earned = scores["GP-uncertainty"]["all 27 cards", "λ = 0.3", "passive"]
    assert earned == pytest.approx(known, abs=0.005)
