"""Execute one notebook with papermill, and make the result fit to publish."""

import asyncio
import logging
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from typing import Any, BinaryIO

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from funclearn import notices
from funclearn.errors import RunFailed
from funclearn.notices import PUBLIC, REST, Notice
from funclearn.runner.plan import Parameters, Source, bundled, is_path

CELL_SECONDS = 6 * 3600  # only so that a hung kernel ends


def execute(
    source: Source, parameters: Parameters, folder: Path, stop: Event, cores: int
) -> list[Notice]:
    """Run a notebook, save it under `folder`/notebooks, and return its notices.

    Setting `stop` kills its kernel. It may run in any thread, beside others, and `cores` is its
    share of the machine.
    """
    path = folder / "notebooks" / f"{source.name}.ipynb"
    path.parent.mkdir(exist_ok=True)
    os.environ["FUNCLEARN_BATCH"] = "1"  # widgets can hang papermill
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small
    logging.getLogger("papermill").setLevel(logging.ERROR)
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # a kernel's end abandons a task
    absolute = {k: str(Path(v).resolve()) if is_path(k) else v for k, v in parameters.items()}
    # A copy under a new name would otherwise save over the tables of its original.
    out = folder if source.name in bundled() else folder / "copies" / source.name
    cwd = source.path.parent if source.is_copy else folder  # a copy's is as in Jupyter
    original = source.read()
    # PapermillExecutionError is found again in the outputs below.
    with TemporaryFile() as log, suppress(papermill.PapermillExecutionError):
        try:
            papermill.execute_notebook(
                original,
                str(path).replace("{", "{{").replace("}", "}}"),  # papermill formats it
                parameters={**absolute, "out": str(out) if source.is_copy else "."},
                resources={"metadata": {"path": str(cwd)}},  # papermill's `cwd` moves every thread
                execution_timeout=CELL_SECONDS,
                start_timeout=300,
                request_save_on_cell_execute=False,
                autosave_cell_every=0,
                progress_bar=sys.stderr.isatty() and {"desc": source.name, "leave": False},
                stderr_file=sys.stderr,
                kernel_manager_class=_own_kernel(log, stop, cores),
                extra_arguments=[f"--ext={notices.__name__}"],
            )
        except RuntimeError as error:  # the kernel died, or never started
            log.seek(0)
            said = log.read().decode(errors="replace")[-8000:]
            raise RunFailed(f"{source.name} stopped: {error}\n{said}".strip()) from error
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata = original.metadata
    _tidy(notebook, shown(parameters))
    failure = _end_at_error(notebook)
    nbformat.write(notebook, path)
    if failure:
        raise RunFailed(f"{source.name} stopped with {failure}")
    return [notice for cell in notebook.cells for notice in _notices(cell)]


def _own_kernel(log: BinaryIO, stop: Event, cores: int) -> type[AsyncKernelManager]:
    """A kernel of this very Python, whatever kernels the user has installed.

    What a cell writes still reaches the terminal. What the kernel itself writes goes to `log`.
    """

    class OwnKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            env = os.environ | {"LOKY_MAX_CPU_COUNT": str(cores)}  # what `workers = -1` means
            await super().start_kernel(**options, stderr=log, env=env)
            self.watcher = asyncio.create_task(self.end_when_stopped())

        async def end_when_stopped(self) -> None:
            while self.has_kernel and not stop.is_set():
                await asyncio.sleep(0.2)
            if self.has_kernel and self.provisioner:
                await self.provisioner.kill()

    return OwnKernel


def shown(parameters: Parameters) -> Parameters:
    """Parameters as a report states them: where a file lies on this machine is left out."""
    return {k: Path(v).resolve().name if is_path(k) else v for k, v in parameters.items()}


def _tidy(notebook: NotebookNode, parameters: Parameters) -> None:
    """Drop progress bars, timings and paths, and keep a cell that states the run's parameters."""
    cells = []
    # The public data is the same for everyone, so it is no setting of this run.
    stated = {name: value for name, value in parameters.items() if name != "open_data"}
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "papermill-error-cell-tag" in tags or ("injected-parameters" in tags and not stated):
            continue
        if "injected-parameters" in tags:
            lines = [f"{name} = {value!r}" for name, value in stated.items()]
            cell = new_code_cell("\n".join(["# This run's parameters", *lines]), id="this-run")
            tags = ["injected-parameters"]
        cell.metadata = {"tags": tags} if tags else {}
        cells.append(cell)
    for count, cell in enumerate((c for c in cells if c.cell_type == "code"), start=1):
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for node in [cell, *(output for output in cell.outputs if "execution_count" in output)]:
            node.execution_count = count
    notebook.cells = cells


def _notices(cell: NotebookNode) -> list[Notice]:
    marks = (output.get("metadata", {}).get("funclearn") for output in cell.get("outputs", []))
    return [Notice(**mark) for mark in marks if mark]


def _end_at_error(notebook: NotebookNode) -> str | None:
    """Return the exception that stopped the notebook. Some only end their page early."""
    for position, cell in enumerate(notebook.cells):
        for output in cell.get("outputs", []):
            if output.output_type != "error" or "raises-exception" in cell.metadata.get("tags", []):
                continue
            if not any(notice.what in (REST, PUBLIC) for notice in _notices(cell)):
                return re.sub(r"\x1b\[[0-9;]*m", "", f"{output.ename}: {output.evalue}")
            cell.outputs.remove(output)
            del notebook.cells[position + 1 :]
            return None
    return None
