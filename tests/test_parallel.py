import os
import sys

import pandas as pd
import pytest
from tqdm import tqdm

import funclearn as fl
from funclearn import parallel, planning
from funclearn.parallel import progress, sweep


def plan(**where):
    scenario = planning.Scenario(effect=0.3, person_sd=0.5, trial_sd=1, trials=4)
    return planning.simulate_evidence(scenario, [20, 40, 60], {"a": fl.Prior()}, 3, 1, **where)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as running:
        yield running


def test_results_keep_the_order_of_the_items():
    assert sweep(abs, iter([-3, 1, -2]), "test", workers=1) == [3, 1, 2]
    assert sweep(abs, [], "test", workers=1) == []


@pytest.mark.parametrize("workers", [0, 1.5, True, "2", None])
def test_workers_must_be_a_count(workers):
    with pytest.raises(fl.InputError, match="workers is a number of processes"):
        sweep(abs, [1], "test", workers)


@pytest.mark.parametrize(("batch", "stream"), [("", "out"), ("1", "err")])
def test_a_bar_avoids_jupyterlabs_pink_stderr(monkeypatch, capsys, batch, stream):
    monkeypatch.setenv("JPY_SESSION_NAME", "mine.ipynb")
    monkeypatch.setenv("FUNCLEARN_BATCH", batch)
    at_once = {"delay": 0, "disable": False}
    monkeypatch.setattr(parallel, "tqdm", lambda items, **given: tqdm(items, **given | at_once))
    list(progress(range(3), "Counting"))
    written = capsys.readouterr()
    assert "Counting" in getattr(written, stream)
    assert not (written.out and written.err)


@pytest.mark.lengthy
def test_several_workers_give_the_same_results_as_one():
    pd.testing.assert_frame_equal(plan(workers=2), plan(workers=1), check_exact=True)


@pytest.mark.parametrize("workers", [-1, 1])
def test_the_work_runs_on_the_cluster(cluster, workers):
    where = sweep(lambda _: os.getpid(), range(8), "test", workers, cluster.scheduler_address)
    assert set(where) <= {worker.pid for worker in cluster.workers.values()}


def test_a_cluster_gives_the_same_results(cluster):
    remote = plan(scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(remote, plan(workers=1), check_exact=True)


def test_an_error_on_the_cluster_keeps_its_type(cluster):
    with pytest.raises(fl.InputError, match="degree of freedom"):
        sweep(lambda n: fl.jzs_log_bf(1, n), [5, 1], "test", scheduler=cluster.scheduler_address)


def test_without_dask_a_scheduler_names_the_extra(cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(fl.InputError, match="needs Dask"):
        sweep(abs, [1], "test", scheduler=cluster.scheduler_address)
