"""A run, from its checks to its closing lines."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from funclearn.errors import InputError, RunFailed
from funclearn.notices import PUBLIC, TUNED, Notice
from funclearn.runner.articles import lacked_open_data
from funclearn.runner.output import OutputFolder, Record
from funclearn.runner.plan import Plan, make_plan
from funclearn.runner.provenance import provenance
from funclearn.runner.schedule import copy_of, run_notebooks
from funclearn.runner.site import build_site
from funclearn.runner.sources import SUMMARY, bundled
from funclearn.study import Study, read_study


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
