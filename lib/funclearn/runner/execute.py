"""Execute one notebook with papermill, and make the result fit to publish."""

import logging
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_output

from funclearn.errors import RunFailed
from funclearn.notices import Notice, Status
from funclearn.resources import NOTEBOOKS
from funclearn.runner.plan import Parameters, is_path

CELL_SECONDS = 6 * 3600  # only so that a hung kernel ends
ENDS_THE_PAGE: dict[str, Status] = {"Unsupported": "skipped", "NotConverged": "failed"}


class _QuietKernel(AsyncKernelManager):
    """What a cell writes still reaches the terminal. The kernel's own shutdown noise does not."""

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(**options, stderr=subprocess.DEVNULL)


def execute(name: str, parameters: Parameters, folder: Path) -> list[Notice]:
    """Run a notebook inside `folder`, save it under `notebooks/` there, and return its notices."""
    path = folder / "notebooks" / f"{name}.ipynb"
    path.parent.mkdir(exist_ok=True)
    os.environ["FUNCLEARN_BATCH"] = "1"  # widgets can hang papermill
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small
    logging.getLogger("papermill").setLevel(logging.ERROR)
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # an interrupt abandons a task
    absolute = {k: str(Path(v).resolve()) if is_path(k) else v for k, v in parameters.items()}
    with suppress(papermill.PapermillExecutionError):  # found again in the outputs below
        papermill.execute_notebook(
            NOTEBOOKS / f"{name}.ipynb",
            path,
            parameters={**absolute, "out": "."},
            kernel_name="python3",
            cwd=folder,
            execution_timeout=CELL_SECONDS,
            start_timeout=300,
            request_save_on_cell_execute=False,
            autosave_cell_every=0,
            progress_bar=sys.stderr.isatty() and {"desc": name, "leave": False},
            stderr_file=sys.stderr,
            kernel_manager_class=_QuietKernel,
        )
    notebook = nbformat.read(path, as_version=4)
    _tidy(notebook, shown(parameters))
    error = _end_at_error(notebook)
    nbformat.write(notebook, path)
    if error:
        raise RunFailed(f"{name} stopped with {error}")
    return [
        Notice(**output.metadata.funclearn)
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if "funclearn" in output.get("metadata", {})
    ]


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
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }


def _end_at_error(notebook: NotebookNode) -> str | None:
    """Return the exception that stopped the notebook. Some only end their page early."""
    for position, cell in enumerate(notebook.cells):
        for output in cell.get("outputs", []):
            if output.output_type != "error":
                continue
            if output.ename not in ENDS_THE_PAGE:
                return re.sub(r"\x1b\[[0-9;]*m", "", f"{output.ename}: {output.evalue}")
            notice = Notice(ENDS_THE_PAGE[output.ename], "the rest of this page", output.evalue)
            cell.outputs[cell.outputs.index(output)] = new_output(
                "display_data", data=notice.data, metadata=notice.metadata
            )
            del notebook.cells[position + 1 :]
            return None
    return None
