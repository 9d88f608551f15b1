"""Run a plan's notebooks, two at a time: each spends much of its time on one core."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from tqdm import tqdm

from funclearn.errors import RunFailed
from funclearn.parallel import count_workers
from funclearn.runner.execute import execute
from funclearn.runner.output import OutputFolder, Record, files_under, sha256
from funclearn.runner.plan import Plan, is_path
from funclearn.runner.sources import SUMMARY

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
        notices = execute(plan.sources[name], plan.overrides(name), into, stop)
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
