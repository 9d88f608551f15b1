"""Long loops: their progress bars, and sweeps over cores or a cluster."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack

from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from funclearn.errors import InputError


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a progress bar on stderr once the loop has taken a second."""
    return tqdm(items, desc=label, total=total, delay=1, mininterval=1, leave=False)


def sweep[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    label: str,
    workers: int = -1,
    scheduler: str | None = None,
) -> list[R]:
    """Return `function(item)` for each item, in order.

    `workers` counts local processes (-1 is every core); `scheduler` is the address of a Dask
    scheduler to use instead. Each item carries its own seed, so neither changes the result.
    """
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
