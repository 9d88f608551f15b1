"""Write a folder whole or not at all, and never over anything."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from funclearn.errors import InputError
from funclearn.resources import user_path


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, which becomes `folder` if the block ends without an error."""
    folder = user_path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use, and nothing is overwritten. Name a new folder.")
    target = folder.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.draft")
    draft.mkdir(parents=True)
    try:
        yield draft
        if target.exists():
            # Keep the empty folder itself: it may be someone's working directory.
            for entry in draft.iterdir():
                entry.rename(target / entry.name)
        else:
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
