"""Long loops: their progress bars, and sweeps over cores or a cluster."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from numbers import Integral

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from tqdm import tqdm

from funclearn.errors import InputError


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a progress bar once the loop has taken a second."""
    # JupyterLab paints stderr pink, and the strip stays after the bar is erased.
    in_lab = "JPY_SESSION_NAME" in os.environ and not os.environ.get("FUNCLEARN_BATCH")
    stream = sys.stdout if in_lab else sys.stderr
    return tqdm(items, desc=label, total=total, file=stream, delay=1, mininterval=1, leave=False)


def count_workers(workers: int) -> int:
    """How many processes `workers` asks for: -1 is every core, -2 all but one, and so on."""
    if isinstance(workers, bool) or not isinstance(workers, Integral) or workers == 0:
        raise InputError(f"workers is a number of processes, or -1 for all cores, not {workers!r}.")
    return effective_n_jobs(int(workers))


def sweep[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    label: str,
    workers: int = -1,
    scheduler: str | None = None,
) -> list[R]:
    """Call a function on each of many items, over your cores or a cluster.

    Parameters
    ----------
    function : callable
        It takes one item.
    items : iterable
        Give each its own seed, so that the result does not depend on where it is computed.
    label : str
        The label of the progress bar.
    workers : int
        How many local processes to use, where −1 is every core.
    scheduler : str, optional
        The address of a Dask scheduler to use instead.

    Returns
    -------
    list
        `function(item)` for each item, in order.

    Examples
    --------
    >>> sweep(abs, [-3, 1], "Sizes", workers=1)
    [3, 1]
    """
    count_workers(workers)
    items = list(items)
    with ExitStack() as stack:
        if scheduler:
            try:
                from distributed import Client
            except ImportError as error:
                raise InputError('`scheduler` needs Dask: pip install ".[dask]"') from error
            stack.enter_context(Client(scheduler))
            stack.enter_context(parallel_config(backend="dask"))
        jobs = (delayed(function)(item) for item in items)
        return list(progress(Parallel(workers, return_as="generator")(jobs), label, len(items)))
