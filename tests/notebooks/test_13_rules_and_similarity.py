"""What notebook 13 computes, against the printed table, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from funclearn import search
from funclearn.datasets.doozandeh import table2_pairs, table2_predictions

NAME = "13_rules_and_similarity"
BOARD = search.Task(np.argwhere(np.ones((8, 8))), (0, 100), repeats=True)
GP = search.GaussianProcess(noise_sd=search.FITTED_NOISE)


def trial_errors(learner):
    pairs, errors, task = table2_pairs(), [], search.Task(np.arange(26), (0, 25))
    for trial, asked in table2_predictions().groupby("trial"):
        seen = pairs[pairs.trial == trial]
        mean = search.predict(learner, task, seen.cue, seen.criterion, at=asked.cue).mean
        errors.append(abs(mean.clip(0, 25) - asked.human).mean())
    return np.array(errors)


def mean_and_interval(values):
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return pytest.approx(values.mean() + margin * np.array([0, -1, 1]), abs=1e-6)


@pytest.fixture(scope="module")
def correlate(open_data):
    """Each person's mean Spearman's ρ between a predictor and their answers."""
    choices = pd.read_csv(open_data / "wu2020/choices.csv").query("round == 10 and trial < 16")
    played = dict(iter(choices.groupby(["participant", "task"])))
    games = [
        (key[0], played[key][["x", "y"]].to_numpy(), played[key].outcome.to_numpy(), rows)
        for key, rows in pd.read_csv(open_data / "wu2020/judgements.csv").groupby(
            ["participant", "task"]
        )
    ]

    def correlate(predictor, answer="confidence"):
        scores = []
        for person, seen, outcomes, rows in games:
            values = predictor(seen, outcomes, rows[["x", "y"]].to_numpy()).round(6)
            if rows[answer].nunique() > 1:
                scores.append(
                    (person, stats.spearmanr(values, rows[answer])[0] if np.ptp(values) else 0)
                )
        return pd.DataFrame(scores).groupby(0)[1].mean()

    return correlate


def nearness(cap=np.inf, order=2):
    return lambda seen, _, at: (
        -np.linalg.norm(at[:, None] - seen, order, axis=2).min(1).clip(0, cap)
    )


def certainty(length_scale):
    gp = GaussianProcessRegressor(kernels.RBF(length_scale), alpha=1e-4, optimizer=None)
    return lambda seen, outcomes, at: -100 * gp.fit(seen, outcomes).predict(at, return_std=True)[1]


def row(run, table, predictor, columns=("difference_mean", "difference_low", "difference_high")):
    return run.table(table).set_index("predictor").loc[predictor, list(columns)].to_numpy()


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_table_2s_errors(run):
    printed, errors = table2_predictions(), run.table("joined_table2").set_index("trial")
    expected = (printed.model - printed.human).abs().groupby(printed.trial).mean()
    assert errors["Confidence model"].to_dict() == pytest.approx(expected.to_dict(), abs=0.01)
    flat = (12.5 - printed.human).abs().groupby(printed.trial).mean()
    assert errors["GP"][[1, 3]].tolist() == pytest.approx(flat[[1, 3]].tolist(), abs=0.3)
    rest = errors.drop([1, 3]).mean()
    assert run.states(6, f"{rest.GP:.2f}")
    assert errors["Composite GP"].tolist() == pytest.approx(trial_errors(search.CompositeGP()))
    assert not run.notices


def test_the_held_out_composite_only_ties_with_the_confidence_model(run):
    variants = np.array([trial_errors(learner) for learner in search.COMPOSITES.values()]).T
    means = run.table("joined_variants")[["seen", "options"]].to_numpy()
    assert means.ravel() == pytest.approx(variants.mean(axis=0))
    held_out = [own[(variants.sum(axis=0) - own).argmin()] for own in variants]
    errors, gaps = run.table("joined_table2"), run.table("joined_held_out")
    for rival, *interval in gaps.itertuples(index=False):
        assert interval == mean_and_interval(held_out - errors[rival])
    assert gaps.low[0] < 0 < gaps.high[0]


def test_the_composite_predicts_fresh_estimates_no_better(run, correlate):
    composite, gp = (
        correlate(lambda *game, each=each: search.predict(each, BOARD, *game).mean, "estimate")
        for each in (search.CompositeGP(), GP)
    )
    assert row(run, "joined_estimates", "Composite GP") == mean_and_interval(composite - gp)
    assert run.states(f"{composite.mean():.2f}", f"{gp.mean():.2f}")
    assert (run.table("joined_estimates").difference_low.dropna() < 0).all()


def test_uncertainty_predicts_confidence_no_better_than_distance(run, correlate):
    near, gp = correlate(nearness()), correlate(lambda *game: -search.predict(GP, BOARD, *game).sd)
    assert row(run, "joined_confidence", "GP") == mean_and_interval(gp - near)
    assert run.states(f"{gp.mean():.2f}", "certainty", f"{near.mean():.2f}", "nearness")

    best_gp = max((correlate(certainty(s)) for s in [0.5, 1, 2, 4, 8]), key=np.mean)
    best_cap = max((correlate(nearness(cap)) for cap in [1.5, 2, 3, 5, np.inf]), key=np.mean)
    assert row(run, "joined_confidence", "GP, best λ") == mean_and_interval(best_gp - best_cap)
    table = run.table("joined_confidence")
    assert (table.low > 0).all() and (table.difference_mean.dropna() < 0).all()


@pytest.mark.slow
def test_the_things_to_try(run_notebook, correlate):
    run = run_notebook(NAME, tried=True)
    narrow = trial_errors(search.CompositeGP(part_sd=(0.05, 0.5)))
    assert run.table("joined_table2")["Composite GP"].tolist() == pytest.approx(narrow)
    stated = row(run, "joined_confidence", "Distance", ["mean", "low", "high"])
    assert stated == mean_and_interval(correlate(nearness(order=1)))
