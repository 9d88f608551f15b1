"""Every file that came back, in a folder or a zip, as a record or the reason why it is none."""

import os
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from funclearn.errors import InputError
from funclearn.tasks.records import MAX_BYTES, BadRecord, Record, parse_record, read_record

type Returned = Iterator[tuple[str, Record | str]]

MAX_DEPTH = 4  # of zips in zips; a download from Zenodo has 2
MAX_UNPACKED = 500_000_000  # bytes from one zip, with the zips in it

# The last is raised for a password, or for a method of compression that Python lacks.
_ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
_DAMAGED = "is a zip that cannot be read. Download it again, or move it away"


def is_zip(file: Path | PurePosixPath) -> bool:
    return file.suffix.lower() == ".zip"


def returned_files(source: Path) -> Returned:
    """Each file's name and content. Hidden files are passed over."""
    root, files = (source, source.rglob("*")) if source.is_dir() else (source.parent, [source])
    for file in files:
        name = file.relative_to(root).as_posix()
        if file != source and _is_hidden(name):
            continue
        if file.is_dir():
            if file.is_symlink():
                yield name, "a link to a folder, which is not followed; copy its files in"
            elif not os.access(file, os.R_OK | os.X_OK):
                yield name, "a folder that you may not read"
        elif is_zip(file):
            yield from _Unpacker().read(file, name)
        else:
            try:
                yield name, read_record(file)
            except BadRecord as bad:
                yield name, bad.reason


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") for part in PurePosixPath(name).parts)


class _Unpacker:
    """Reads one zip in memory. A zip that it cannot read may hold many people, so that stops it."""

    unpacked = 0

    def read(self, file: Path | BytesIO, name: str, depth: int = 1) -> Returned:
        if depth > MAX_DEPTH:
            raise _unread(name, f"lies more than {MAX_DEPTH} zips deep. Unpack the outer ones")
        try:
            archive = ZipFile(file)
        except _ZIP_ERRORS:
            raise _unread(name, _DAMAGED) from None
        with archive:
            for member in archive.infolist():
                if not (member.is_dir() or _is_hidden(member.filename)):
                    yield from self._member(archive, member, f"{name}/{member.filename}", depth)

    def _member(self, archive: ZipFile, member: ZipInfo, name: str, depth: int) -> Returned:
        nested = is_zip(PurePosixPath(name))
        size = member.file_size if nested else min(member.file_size, MAX_BYTES + 1)
        self.unpacked += max(size, 1000)  # so that empty files are limited too
        if self.unpacked > MAX_UNPACKED:
            limit = f"{MAX_UNPACKED // 10**6} MB"
            raise _unread(name, f"takes its zip over {limit} unpacked. Unpack the records yourself")
        try:
            with archive.open(member) as stream:
                content = stream.read(size)
        except _ZIP_ERRORS:
            if nested:
                raise _unread(name, _DAMAGED) from None
            yield name, "damaged in the zip, or locked by a password"
            return
        if nested:
            yield from self.read(BytesIO(content), name, depth + 1)
            return
        try:
            yield name, parse_record(content, Path(name))
        except BadRecord as bad:
            yield name, bad.reason


def _unread(name: str, why: str) -> InputError:
    return InputError(f"Nothing was collected, because {name!r} {why}.")
