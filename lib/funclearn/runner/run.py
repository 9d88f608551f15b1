"""A run, from its checks to its closing lines."""

import hashlib
import os
import platform
import re
import shutil
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict
from importlib.metadata import requires, version
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

from tqdm import tqdm

import funclearn
from funclearn.errors import InputError, RunFailed
from funclearn.notices import PUBLIC, TUNED, Notice
from funclearn.parallel import count_workers
from funclearn.runner.articles import lacked_open_data
from funclearn.runner.execute import execute, shown
from funclearn.runner.output import OutputFolder, Record, files_under, sha256
from funclearn.runner.plan import SUMMARY, Plan, bundled, is_path, make_plan
from funclearn.runner.site import build_site
from funclearn.study import Study, read_study
from funclearn.study.reading import find_tables


def run(
    notebooks: Sequence[str], out: Path, parameters: Mapping[str, Any], per_person: bool = False
) -> None:
    """Run the named notebooks, or all of them, and publish their results in `out`.

    Only `per_person` lets the site name participants, or show a table with a row for each.
    """
    plan = make_plan(notebooks, parameters)
    for path in plan.paths.values():
        if out.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"The output folder lies in the input {path}, which is never written to."
            )
    study = (
        read_study(plan.paths["data"], plan.given.get("columns")) if "data" in plan.paths else None
    )
    record = provenance(plan)

    folder = OutputFolder(out)
    with folder.opened():
        folder.check_replaceable(
            ["site/index.html", *(f"notebooks/{n}.ipynb" for n in plan.defaults)]
        )
        done = _carry_over(folder, plan, record)
        parameters_used = [*plan.defaults.values(), *(kept["defaults"] for kept in done.values())]
        if study and not any("data" in used for used in parameters_used):
            raise InputError("No notebook of this run has a parameter 'data'. Leave out --data.")
        done |= run_notebooks(plan, folder)
        if provenance(plan)["inputs"] != record["inputs"]:
            raise InputError("An input changed during the run, so its results were not kept.")
        record["simulated"] = study is None or study.simulated
        record["stamp"] = TUNED if study is None else study.stamp
        record["per_person"] = per_person
        record["notebooks"] = dict(sorted(done.items()))
        folder.publish(record)  # first, so that whatever happens to the site cannot cost them
        _say_what_is_missing(record)
        _add_site(folder, record, study)
    print(f"Done. Open {out / 'site' / 'index.html'}")


def _add_site(folder: OutputFolder, record: Record, study: Study | None) -> None:
    print(f"The results are in {folder.path}. Building their site …", flush=True)
    start = time.monotonic()
    try:
        folder.carry_over(folder.previous()["files"])
        build_site(folder.draft, record, study)
    except Exception as error:
        cause = error if isinstance(error, RunFailed) else repr(error)
        raise RunFailed(
            f"The site could not be built: {cause}\n"
            f"The notebooks, tables and figures in {folder.path} are complete."
        ) from error
    folder.publish(record)
    print(f"The site took {time.monotonic() - start:.0f} s")


def _carry_over(folder: OutputFolder, plan: Plan, record: Record) -> Record:
    """Keep the results of notebooks that this run leaves out, if they belong with its own."""
    previous = folder.previous()
    others = {k: v for k, v in previous["notebooks"].items() if k not in plan.defaults}
    if plan.whole or not others:
        return {}
    if changed := [key for key in record if previous.get(key) != record[key]]:
        raise InputError(
            f"{folder.path} holds {', '.join(others)} from a run with other "
            f"{' and '.join(changed)}. "
            "Choose another output folder, or run every notebook to replace that run."
        )
    for name in sorted(plan.defaults.keys() & bundled()):
        before = previous["notebooks"].get(name, {}).get("copy")
        if SUMMARY in others and name < SUMMARY and before != copy_of(plan, name):
            raise InputError(
                f"{folder.path} holds {SUMMARY}, which may quote another version of {name}. "
                f"Name {SUMMARY} in this run too, or choose another output folder."
            )
    others = {
        name: about
        for name, about in others.items()
        if all((folder.path / file).exists() for file in about["files"])
    }
    folder.carry_over(file for about in others.values() for file in about["files"])
    return others


def _say_what_is_missing(record: Record) -> None:
    for name, about in record["notebooks"].items():
        for notice in about["notices"]:
            if notice["what"] != PUBLIC:
                print(f"{name}: {Notice(**notice)}")
    if waiting := [name for name, about in record["notebooks"].items() if lacked_open_data(about)]:
        print(
            f"Skipped {PUBLIC} in {', '.join(waiting)}. Get that data with `make open-data`, "
            "or `funclearn open-data DIR` and then --open-data DIR."
        )


AT_ONCE = 2


def run_notebooks(plan: Plan, folder: OutputFolder) -> Record:
    """Put the notebooks' results in the folder's draft, and return a record of each."""
    stop = Event()

    def run_apart(name: str) -> Record:
        """In a folder of its own, so that we know which files it wrote."""
        if stop.is_set():
            return {}
        with TemporaryDirectory(dir=folder.draft) as own:
            try:
                record = _run_notebook(name, plan, folder, Path(own), stop)
            except RunFailed:
                stop.set()  # before this thread takes the next notebook
                raise
            shutil.copytree(own, folder.draft, copy_function=os.replace, dirs_exist_ok=True)
        return record

    with ThreadPoolExecutor(min(AT_ONCE, count_workers(plan.given.get("workers", -1)))) as pool:
        try:
            jobs = {pool.submit(run_apart, name): name for name in plan.defaults if name != SUMMARY}
            done = {jobs[job]: job.result() for job in as_completed(jobs)}
            if SUMMARY in plan.defaults:  # last, and among the others' tables, which it reads
                last = pool.submit(_run_notebook, SUMMARY, plan, folder, folder.draft, stop)
                done[SUMMARY] = last.result()
        finally:  # after a failure or an interrupt, nothing runs on
            stop.set()
            pool.shutdown(cancel_futures=True)
    return done


def copy_of(plan: Plan, name: str) -> Record | None:
    """Which of the user's files a page is run from, if any."""
    source = plan.sources[name]
    return {"file": source.path.name, "sha256": sha256(source.path)} if source.is_copy else None


def _run_notebook(name: str, plan: Plan, folder: OutputFolder, into: Path, stop: Event) -> Record:
    _say(f"{name} …")
    before, start, copy = files_under(into), time.monotonic(), copy_of(plan, name)
    try:
        # Further workers would only wait for a core, after each had loaded the libraries.
        cores = max(1, count_workers(-1) // min(AT_ONCE, len(plan.sources)))
        notices = execute(plan.sources[name], plan.overrides(name), into, stop, cores)
    except Exception as error:
        notebook = into / "notebooks" / f"{name}.ipynb"
        kept = notebook.exists() and not stop.is_set()  # one that we stopped did not fail
        where = f" Read it in {folder.keep_failed(notebook)}." if kept else ""
        cause = error if isinstance(error, RunFailed) else f"{name} stopped: {error!r}"
        raise RunFailed(f"{cause}\nEarlier results are untouched.{where}") from error
    seconds = round(time.monotonic() - start, 1)
    _say(f"{name} took {seconds:.0f} s")
    return {
        "seconds": seconds,
        "copy": copy,
        "defaults": {
            key: None if is_path(key) or key == "out" else default  # no paths of this machine
            for key, default in plan.defaults[name].items()
        },
        "notices": [asdict(notice) for notice in notices],
        "files": sorted(files_under(into) - before),
    }


def _say(line: str) -> None:
    with tqdm.external_write_mode():  # the other notebook may have a progress bar on this line
        print(line, flush=True)


# These change how long a run takes, and nothing in its results.
SPEED_ONLY = ("workers", "scheduler")


def provenance(plan: Plan) -> Record:
    parameters = {k: v for k, v in shown(plan.given).items() if k not in SPEED_ONLY}
    return {
        "seed": plan.given.get("seed", 1),
        "parameters": parameters,
        "inputs": {name: _hashes(name, path) for name, path in plan.paths.items()},
        "versions": _versions(),
    }


def _hashes(parameter: str, path: Path) -> dict[str, str]:
    if parameter == "data":
        return {file.name: sha256(file) for file, _ in find_tables(path).values()}
    if path.is_dir():
        return {name: sha256(path / name) for name in sorted(files_under(path))}
    return {path.name: sha256(path)}


def _versions() -> dict[str, str]:
    needs = [need for need in requires("funclearn") or [] if "extra ==" not in need]
    packages = ["funclearn", *(re.split(r"[^\w.-]", need)[0] for need in needs)]
    sources = sorted(Path(funclearn.__file__).parent.rglob("*.py"))
    library = hashlib.sha256("".join(map(sha256, sources)).encode()).hexdigest()
    return {"python": platform.python_version(), "library_sha256": library} | {
        name: version(name) for name in packages
    }
