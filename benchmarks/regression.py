"""Time a table of Bayes factors beside brms and bridgesampling, in CPU seconds.

Run with `make bench`. The R side takes up to half an hour; `--ours` leaves it out. Name `gaussian`
or `logistic` to time that table alone.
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


class Table(NamedTuple):
    data: Path
    outcome: str
    terms: list[str]
    family: str
    prior: tuple[float, float, float]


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


def fit_tables(name: str, copies: int, repeats: int) -> dict:
    """In a new process: fit the table, with `copies` times the participants, again and again."""
    import numpy as np
    import pandas as pd

    import funclearn as fl
    from funclearn.bayes import exact_log_bf

    data, outcome, terms, family, scales = TABLES[name]
    formula, one = f"{outcome} ~ {' + '.join(terms)} + (1 | participant)", pd.read_csv(data)
    table = pd.concat(one.assign(participant=one.participant + 1000 * i) for i in range(copies))
    prior, clock, log_bfs = fl.Prior(*scales), [], []
    for seed in range(1 + repeats):
        fit = fl.regress(formula, table, prior, seed, family=family)
        log_bfs.append(fit.effects.log_bf)
        clock.append(time.process_time())  # counts from the interpreter's start
    if name == "gaussian":
        right = {term: exact_log_bf(fit.statistics, term, prior) for term in terms}
    else:  # for the table as it is; copies of it have no reference
        reference = pd.read_csv(REFERENCE / "logistic_and_crossed.csv").query("family == @family")
        right = dict(zip(reference.term, reference.log_bf, strict=True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "first": clock[0],
        "further": np.diff(clock).mean() if repeats else None,
        "error": (pd.DataFrame(log_bfs) - pd.Series(right)).abs().max(axis=None),
        "right": right,
        "megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10),
    }


def time_ours(name: str, cache: Path, copies: int, repeats: int) -> dict:
    settings = ONE_THREAD | {
        "PYTENSOR_FLAGS": f"base_compiledir={cache}",
        "NUMBA_CACHE_DIR": str(cache / "numba"),
    }
    command = [sys.executable, __file__, "--fit", name, str(copies), str(repeats)]
    return json.loads(subprocess.check_output(command, env=os.environ | settings))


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
    print(f"brms and bridgesampling: {seconds:.0f} s\n{models.round(2)}\n", flush=True)
    return seconds, models.to_dict("series")


def report(name: str) -> None:
    print(f"\nThe {name} table", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        peer = time_brms(name, scratch) if R_ENV.is_dir() and "--ours" not in sys.argv else None
        cold = time_ours(name, scratch, 1, 0)
        warm, large = (time_ours(name, scratch, copies, REPEATS) for copies in (1, 10))

    print(f"First table, cold cache  {cold['first']:6.2f} s")
    for label, key in [
        ("First table, warm cache", "first"),
        ("Each further table     ", "further"),
    ]:
        print(f"{label}  {warm[key]:6.2f} s; ten times the people: {large[key]:.2f} s")
    print(f"Peak memory {warm['megabytes']:.0f} MB; ten times the people: {large['megabytes']:.0f}")
    print(f"Largest error of a log BF {warm['error']:.4f}")
    if name == "gaussian":
        print(f"  with ten times the people {large['error']:.4f}")
    if peer:
        seconds, models = peer
        evidence, refit = models["evidence"], (models["sample"] + models["bridge"]).sum()
        errors = [evidence["nothing"] - evidence[t] - bf for t, bf in warm["right"].items()]
        print("Errors of brms's log BFs", ", ".join(f"{error:+.2f}" for error in errors))
        print(f"Speed-up, cold cache     {seconds / cold['first']:5.0f}×")
        print(f"Speed-up, first table    {seconds / warm['first']:5.0f}×")
        print(f"Speed-up, further tables {seconds / warm['further']:5.0f}×")
        print(f"  against brms without its compiling {refit / warm['further']:.0f}×")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fit"]:
        print(json.dumps(fit_tables(sys.argv[2], *map(int, sys.argv[3:]))))
    else:
        if not R_ENV.is_dir():
            print("Timing funclearn alone. To add brms, run\n")
            print("    micromamba create -y -p ./.r-env -f benchmarks/r-environment.yml")
        for name in [name for name in TABLES if name in sys.argv] or TABLES:
            report(name)
