"""The ways in which an analysis can end without a result."""

from traceback import extract_tb


class _Explained(Exception):
    def _render_traceback_(self) -> list[str]:
        """In Jupyter, show the cell's line and the message. `%debug` still reaches the rest."""
        cell = extract_tb(self.__traceback__)[1:2]  # after IPython's own frame
        lines = [f"In line {frame.lineno}: {frame.line}" for frame in cell]
        return [*lines, f"{type(self).__name__}: {self}"]


class InputError(_Explained, ValueError):
    """The input is wrong. A run stops."""


class Unsupported(InputError):
    """The data is sound, but its design cannot answer this question. A run skips it."""


class NoPublicData(Unsupported):
    """A public data set has not been downloaded. The site shows the results that ship instead."""


class NotConverged(_Explained, RuntimeError):
    """An estimate cannot be trusted. A run shows it as failed, never as a number."""


class RunFailed(RuntimeError):
    """A notebook, or the building of the site, ended with an exception."""
