"""Time one table of three Bayes factors beside brms and bridgesampling, in CPU seconds.

Run with `make bench`. The R side takes about ten minutes; `--ours` leaves it out.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
R_ENV = HERE.parent / ".r-env"
DATA = HERE.parent / "tests" / "reference" / "regression_A.csv"
FORMULA = "abs_error ~ passive + quadratic + horizon_z + (1 | participant)"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
REPEATS = 10


def tables(copies: int, repeats: int) -> dict:
    """In a new process: fit the table, with `copies` times the participants, again and again."""
    import numpy as np
    import pandas as pd

    import funclearn as fl
    from funclearn.bayes import exact_log_bf, summarise

    one = pd.read_csv(DATA)
    table = pd.concat(one.assign(participant=one.participant + 1000 * i) for i in range(copies))
    prior, clock, log_bfs = fl.Prior(100, 100, 100), [], []
    for seed in range(1 + repeats):
        log_bfs.append(fl.regress(FORMULA, table, prior=prior, seed=seed).effects.log_bf)
        clock.append(time.process_time())  # counts from the interpreter's start
    exact = {t: exact_log_bf(summarise(FORMULA, table), t, prior) for t in log_bfs[0].index}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "first": clock[0],
        "further": np.diff(clock).mean() if repeats else None,
        "error": (pd.DataFrame(log_bfs) - pd.Series(exact)).abs().max(axis=None),
        "exact": exact,
        "megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10),
    }


def time_ours(cache: Path, copies: int, repeats: int) -> dict:
    settings = ONE_THREAD | {
        "PYTENSOR_FLAGS": f"base_compiledir={cache}",
        "NUMBA_CACHE_DIR": str(cache / "numba"),
    }
    command = [sys.executable, __file__, "--tables", str(copies), str(repeats)]
    return json.loads(subprocess.check_output(command, env=os.environ | settings))


def time_brms(scratch: Path) -> tuple[float, dict]:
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
    command = [R_ENV / "bin" / "Rscript", HERE / "regression.R", DATA, scratch / "brms.csv"]
    subprocess.run(command, env=os.environ | settings, check=True)
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    models = pd.read_csv(scratch / "brms.csv", index_col="without")
    print(f"brms and bridgesampling: {seconds:.0f} s\n{models.round(2)}\n", flush=True)
    return seconds, models.to_dict("series")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch, peer = Path(folder), None
        if not R_ENV.is_dir():
            print("Timing funclearn alone. To add brms, run\n")
            print("    micromamba create -y -p ./.r-env -f benchmarks/r-environment.yml\n")
        elif "--ours" not in sys.argv:
            peer = time_brms(scratch)
        cold = time_ours(scratch, 1, 0)
        warm, large = time_ours(scratch, 1, REPEATS), time_ours(scratch, 10, REPEATS)

    print(f"First table, cold cache  {cold['first']:6.2f} s")
    for label, key in [
        ("First table, warm cache", "first"),
        ("Each further table     ", "further"),
    ]:
        print(f"{label}  {warm[key]:6.2f} s; ten times the people: {large[key]:.2f} s")
    print(f"Peak memory {warm['megabytes']:.0f} MB; ten times the people: {large['megabytes']:.0f}")
    print(f"Largest error of a log BF {warm['error']:.4f}; ten times: {large['error']:.4f}")
    if peer:
        seconds, models = peer
        evidence, refit = models["evidence"], (models["sample"] + models["bridge"]).sum()
        errors = [evidence["nothing"] - evidence[t] - bf for t, bf in warm["exact"].items()]
        print("Errors of brms's log BFs", ", ".join(f"{error:+.2f}" for error in errors))
        print(f"Speed-up, cold cache     {seconds / cold['first']:5.0f}×")
        print(f"Speed-up, first table    {seconds / warm['first']:5.0f}× (target 25)")
        print(f"Speed-up, further tables {seconds / warm['further']:5.0f}× (target 200)")
        print(f"  against brms without its compiling {refit / warm['further']:.0f}×")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--tables"]:
        print(json.dumps(tables(*map(int, sys.argv[2:]))))
    else:
        main()
