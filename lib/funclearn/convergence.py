"""What every model that we sample must reach before its estimates are shown."""

from funclearn.errors import NotConverged

CHAINS = 4
MAX_RHAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT = 0.005


def require_convergence(rhat: float, ess: float, divergent: float = 0.0) -> None:
    """Check a sampler's diagnostics against the limits that funclearn's own models must meet.

    Parameters
    ----------
    rhat : float
        The largest R-hat, which may be 1.01 at most.
    ess : float
        The fewest effective draws, which must be at least 400.
    divergent : float
        The share of transitions that diverged, which may be 0.005 at most.

    Raises
    ------
    NotConverged
        If a limit is not met.

    Examples
    --------
    >>> require_convergence(rhat=1.001, ess=2000)
    """
    if divergent > MAX_DIVERGENT:
        raise NotConverged(f"{divergent:.1%} of the sampler's transitions diverged.")
    if not rhat <= MAX_RHAT:
        raise NotConverged(f"The chains have not mixed: R-hat is {rhat:.3f}.")
    if not ess >= MIN_ESS:
        raise NotConverged(f"Too few effective draws: {ess:.0f}, of {MIN_ESS} needed.")
