"""The ways in which an analysis can end without a result."""


class InputError(ValueError):
    """The input is wrong. A run stops."""


class Unsupported(InputError):
    """The data is sound, but its design cannot answer this question. A run skips it."""


class NoPublicData(Unsupported):
    """A public data set has not been downloaded. The site shows the results that ship instead."""


class NotConverged(RuntimeError):
    """An estimate cannot be trusted. A run shows it as failed, never as a number."""


class RunFailed(RuntimeError):
    """A notebook, or the building of the site, ended with an exception."""
