"""Time a table of Bayes factors beside brms and bridgesampling, in CPU seconds.

Run with `make bench`. The R side takes up to half an hour; `--ours` leaves it out. Name `gaussian`
or `logistic` to time that table alone. It ends with an error if a target is missed.

Each ratio compares like with like. The first table counts from the start of the process, with
nothing compiled on either side. A further table leaves out the compiling on both sides.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
R_ENV = HERE.parent / ".r-env"
REFERENCE = HERE.parent / "tests" / "reference"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
REPEATS = 10
MAX_MEGABYTES = 2000


class Table(NamedTuple):
    data: Path
    outcome: str
    terms: list[str]
    family: str
    prior: tuple[float, float, float]


class Route(NamedTuple):
    table: str
    method: str | None
    max_error: float  # of a log Bayes factor
    first_target: int = 0  # times faster than brms; 0 only reports the ratio
    further_target: int = 0


TABLES = {
    "gaussian": Table(
        REFERENCE / "regression_A.csv",
        "abs_error",
        ["passive", "quadratic", "horizon_z"],
        "gaussian",
        (100, 100, 100),
    ),
    "logistic": Table(
        REFERENCE / "regression_L.csv", "correct", ["passive", "hard"], "bernoulli", (2, 1, 1)
    ),
}
ROUTES = {
    "exact": Route("gaussian", None, 0.0002, 300, 2000),
    "bridge": Route("gaussian", "bridge", 0.02),
    "importance": Route("logistic", None, 0.05, 50),
}


def fit_tables(route: str, copies: int) -> dict:
    """In a new process: fit the table, with `copies` times the participants, again and again."""
    import pandas as pd

    import funclearn as fl

    data, outcome, terms, family, scales = TABLES[ROUTES[route].table]
    formula, one = f"{outcome} ~ {' + '.join(terms)} + (1 | participant)", pd.read_csv(data)
    table = pd.concat(one.assign(participant=one.participant + 1000 * i) for i in range(copies))
    prior, clock, log_bfs = fl.Prior(*scales), [], []
    for seed in range(1 + REPEATS):
        fit = fl.regress(formula, table, prior, seed, family=family, method=ROUTES[route].method)
        log_bfs.append(fit.effects.log_bf.to_dict())
        clock.append(time.process_time())  # counts from the interpreter's start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "first": clock[0],
        "further": (clock[-1] - clock[0]) / REPEATS,
        "log_bfs": log_bfs,
        "megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10),
    }


def time_ours(route: str, cache: Path, copies: int) -> dict:
    settings = ONE_THREAD | {
        "PYTENSOR_FLAGS": f"base_compiledir={cache}",
        "NUMBA_CACHE_DIR": str(cache / "numba"),
    }
    command = [sys.executable, __file__, "--fit", route, str(copies)]
    return json.loads(subprocess.check_output(command, env=os.environ | settings))


def reference_log_bfs(name: str) -> dict[str, float]:
    """The right answers, from a quadrature that shares no code with the library."""
    import pandas as pd

    if name == "logistic":
        rows = pd.read_csv(REFERENCE / "logistic_and_crossed.csv").query("family == 'bernoulli'")
        return dict(zip(rows.term, rows.log_bf, strict=True))
    logml = pd.read_csv(REFERENCE / "log_marginal_likelihoods.csv", index_col=["dataset", "model"])
    return {t: logml.logml["A", "full"] - logml.logml["A", f"no_{t}"] for t in TABLES[name].terms}


def time_brms(name: str, scratch: Path) -> tuple[float, dict]:
    """R's whole CPU time, and each model's evidence and stages."""
    import pandas as pd

    # conda-forge's Stan needs to be pointed at the environment's own TBB.
    (scratch / "Makevars").write_text("CXX17FLAGS += -DTBB_INTERFACE_NEW\n")
    settings = ONE_THREAD | {
        "PATH": f"{R_ENV / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "TBB_INC": str(R_ENV / "include"),
        "TBB_LIB": str(R_ENV / "lib"),
        "PKG_CPPFLAGS": "-DTBB_INTERFACE_NEW",
        "R_MAKEVARS_USER": str(scratch / "Makevars"),
    }
    before = os.times()
    data, outcome, terms, family, scales = TABLES[name]
    command = [R_ENV / "bin" / "Rscript", HERE / "regression.R", data, scratch / "brms.csv"]
    command += [family, *map(str, scales), outcome, *terms]
    subprocess.run(command, env=os.environ | settings, check=True)
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    models = pd.read_csv(scratch / "brms.csv", index_col="without")
    print(f"brms and bridgesampling: {seconds:.0f} s\n{models.round(2)}")
    evidence, right = models["evidence"], reference_log_bfs(name)
    errors = [evidence["nothing"] - evidence[term] - right[term] for term in terms]
    print("Errors of its log BFs", ", ".join(f"{error:+.2f}" for error in errors), flush=True)
    return seconds, models.to_dict("series")


def report(route: str, peer: tuple[float, dict] | None) -> list[str]:
    """Time one route, and return the targets that it misses."""
    name, _, max_error, first_target, further_target = ROUTES[route]
    with tempfile.TemporaryDirectory() as cache:
        usual, large = (time_ours(route, Path(cache), copies) for copies in (1, 10))
    right = reference_log_bfs(name)
    error = max(abs(fit[term] - right[term]) for fit in usual["log_bfs"] for term in right)

    print(f"\nfunclearn, by the {route} route")
    print(f"First table, nothing compiled  {usual['first']:7.3f} s")
    print(f"Each further table             {usual['further']:7.3f} s")
    print(f"  with ten times the people    {large['further']:7.3f} s")
    print(
        f"Peak memory {usual['megabytes']:.0f} MB; ten times the people: {large['megabytes']:.0f}"
    )
    print(f"Largest error of a log BF {error:.5f}", flush=True)
    met = {"error": error <= max_error, "memory": large["megabytes"] <= MAX_MEGABYTES}
    if peer:
        seconds, models = peer
        uncompiled = (models["sample"] + models["bridge"]).sum()
        for label, ratio, target in [
            ("first table", seconds / usual["first"], first_target),
            ("further tables", uncompiled / usual["further"], further_target),
        ]:
            print(f"Speed-up, {label}: {ratio:,.0f}×" + f" (target {target:,}×)" * bool(target))
            met[label] = ratio >= target
    return [f"{route} route, {label}" for label, is_met in met.items() if not is_met]


def main() -> None:
    if not R_ENV.is_dir():
        print("Timing funclearn alone. To add brms, run\n")
        print("    micromamba create -y -p ./.r-env -f benchmarks/r-environment.yml")
    missed = []
    for name in [name for name in TABLES if name in sys.argv] or TABLES:
        print(f"\nThe {name} table", flush=True)
        peer = None
        if R_ENV.is_dir() and "--ours" not in sys.argv:
            with tempfile.TemporaryDirectory() as scratch:
                peer = time_brms(name, Path(scratch))
        for route in ROUTES:
            if ROUTES[route].table == name:
                missed += report(route, peer)
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fit"]:
        print(json.dumps(fit_tables(sys.argv[2], int(sys.argv[3]))))
    else:
        main()
