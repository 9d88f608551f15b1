"""Checks on the real public data, which skip without a local copy."""

from hashlib import sha256

import numpy as np
import pytest

from funclearn import compare_search_models
from funclearn.datasets import dynamic_function, function_estimation, kwg
from funclearn.datasets.open_data import CONVERTERS, SOURCES
from funclearn.files.writing import csv_text
from funclearn.search import STRATEGIES, GaussianProcess

BOUNDS = (np.exp(-5), np.exp(5))  # Schulz et al.'s, on λ, β and τ alike


def test_the_pinned_hashes_are_those_of_the_copy(open_data):
    for source in SOURCES:
        for name, pinned in {} if source.tables else source.files.items():
            assert sha256((open_data / source.folder / name).read_bytes()).hexdigest() == pinned


@pytest.mark.parametrize(
    ("folder", "original"), [("jones2018", "mtt_data.csv"), ("wu2020", "wu2020_full.csv")]
)
def test_the_originals_convert_to_the_copy(open_data, folder, original):
    if not (path := open_data / "sources" / original).exists():
        pytest.skip(f"needs the authors' original as sources/{original}, which no download saves")
    tables = CONVERTERS[folder](path.read_bytes())
    assert [list(tables)] == [source.tables for source in SOURCES if source.folder == folder]
    for name, table in tables.items():
        assert csv_text(table) == (open_data / folder / f"{name}.csv").read_text(), name


def test_samples(open_data):
    samples = dynamic_function.load_samples(open_data)
    counts = {"flat": 89 * 8, "rough": 89 * 32, "smooth": 89 * 32}
    assert samples.groupby("kind").size().to_dict() == counts


def test_drawings(open_data):
    drawings = function_estimation.load_drawings(open_data)
    assert (drawings.curves, *drawings.heights.shape[:2]) == (4021, 169, 24)
    zooms = drawings.plots.groupby("point_set").zoom.apply(sorted)
    assert zooms.tolist() == [["in", "out"]] * 12


def test_our_gp_gives_the_authors_likelihoods(open_data):
    folds = kwg.load_fits(open_data).query("model == 'GP-UCB'")
    ours = kwg.rescore(kwg.load_choices(open_data), folds)
    assert len(ours) == 1280
    assert (ours.clipped - folds.nll).abs().median() < 1e-6
    assert 1 - ours.clipped.mean() / kwg.RANDOM_NLL == pytest.approx(0.2711, abs=0.001)
    assert 1 - ours.capped.mean() / kwg.RANDOM_NLL == pytest.approx(0.224, abs=0.001)


def test_refitting_finds_the_authors_parameters_where_their_guards_are_idle(open_data):
    choices = kwg.load_choices(open_data)
    theirs = kwg.load_fits(open_data).query("model == 'GP-UCB'")
    scored = kwg.rescore(choices, theirs)
    guards = (scored.plain - scored.clipped).abs().groupby(theirs.participant).max()
    people = guards.index[guards < 0.01][:6]
    gp = GaussianProcess(BOUNDS, 1, kwg.NOISE_SD, fit_length_scale_to="choices")
    ours = compare_search_models(
        choices[choices.participant.isin(people)],
        kwg.tiles(),
        kwg.OUTCOME_RANGE,
        learners={"GP": gp},
        strategies={"UCB": STRATEGIES["UCB"]},
        repeats=True,
        score="leave-one-round-out",
        tau_bounds=BOUNDS,
    ).folds
    both = ours.merge(theirs, on=["participant", "round"])
    assert len(both) == 48
    for name in ["length_scale", "beta", "tau"]:
        assert (both[f"{name}_x"] / both[f"{name}_y"] - 1).abs().median() < 0.05
