"""The output folder: one whole run at a time, and only its own files ever replaced.

A run is built in a hidden draft folder and moved into place when it is complete. `run.json` lists
each file with its hash, which is how a later run tells our files from the user's.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from funclearn.errors import InputError

RECORD = "run.json"

type Record = dict[str, Any]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_under(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.draft = path.resolve() / ".funclearn-draft"
        self._ready = path.resolve() / ".funclearn-ready"

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Hold the folder for one run, with an empty draft."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; --out takes a folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".funclearn-lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another run is writing to {self.path}.") from None
        try:
            self._move_in()  # in case a run was killed while doing so
            shutil.rmtree(self.draft, ignore_errors=True)
            self.draft.mkdir()
            yield
        finally:
            shutil.rmtree(self.draft, ignore_errors=True)
            with suppress(OSError):  # Windows removes it on release instead
                Path(lock.lock_file).unlink()
            lock.release()

    def previous(self) -> Record:
        """The record of the run that the folder holds, if it holds one."""
        if not (self.path / RECORD).exists():
            return {"files": {}, "notebooks": {}}
        with suppress(ValueError, KeyError, TypeError, IsADirectoryError):
            record = json.loads((self.path / RECORD).read_bytes())
            inside = (
                not Path(n).is_absolute() and ".." not in Path(n).parts for n in record["files"]
            )
            if record["versions"]["funclearn"] and all(inside):
                return record
        raise self._in_the_way([RECORD])

    def check_replaceable(self, names: Iterable[str]) -> None:
        """Refuse if publishing `names` would touch a file that is not exactly as we wrote it."""
        ours = self.previous()["files"]
        foreign = set()
        for name in {*names, *ours}:
            path = self.path / name
            if path.is_symlink() or (
                path.exists() and not (path.is_file() and sha256(path) == ours.get(name))
            ):
                foreign.add(name)
            foreign |= {p.as_posix() for p in Path(name).parents if (self.path / p).is_file()}
        if foreign:
            raise self._in_the_way(sorted(foreign))

    def carry_over(self, names: Iterable[str]) -> None:
        for name in names:
            (self.draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path / name, self.draft / name)

    def publish(self, record: Record) -> None:
        """Replace the previous run with the draft."""
        files = {name: sha256(self.draft / name) for name in sorted(files_under(self.draft))}
        self.check_replaceable(files)
        (self.draft / RECORD).write_text(json.dumps(record | {"files": files}, indent=2) + "\n")
        try:
            self.draft.rename(self._ready)
            self._move_in()
        finally:
            self._move_in()  # the rest, after an interrupt
        for failed in (self.path / "failed").glob("*.ipynb"):
            if failed.stem.endswith(f"-{sha256(failed)[:8]}"):
                self._remove(failed)

    def keep_failed(self, notebook: Path) -> Path:
        """Save a failed notebook apart from the results. The hash in its name marks it as ours."""
        target = self.path / "failed" / f"{notebook.stem}-{sha256(notebook)[:8]}.ipynb"
        target.parent.mkdir(exist_ok=True)
        if not target.exists():
            shutil.move(notebook, target)
        return target

    def _move_in(self) -> None:
        """Safe to repeat. run.json comes last, so a half-moved run cannot pass as whole."""
        if (self._ready / RECORD).exists():
            new = files_under(self._ready) - {RECORD}
            for name in [*(self.previous()["files"].keys() - new), RECORD]:
                self._remove(self.path / name)
            for name in [*sorted(new), RECORD]:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self._ready / name, self.path / name)
        shutil.rmtree(self._ready, ignore_errors=True)

    def _remove(self, file: Path) -> None:
        file.unlink(missing_ok=True)
        with suppress(OSError):  # the folder still holds something
            for folder in file.relative_to(self.path).parents[:-1]:
                (self.path / folder).rmdir()

    def _in_the_way(self, names: list[str]) -> InputError:
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        return InputError(
            f"{self.path} holds files that funclearn did not write, or that were edited since: "
            f"{', '.join(names[:5])}{more}. Move them away, or choose another output folder."
        )
