"""What every model that we sample must reach before its estimates are shown."""

from funclearn.errors import NotConverged

CHAINS = 4
MAX_RHAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT = 0.005


def require_convergence(rhat: float, ess: float, divergent: float = 0.0) -> None:
    """Check the largest R-hat, the fewest effective draws and the share of divergent steps."""
    if divergent > MAX_DIVERGENT:
        raise NotConverged(f"{divergent:.1%} of the sampler's transitions diverged.")
    if not rhat <= MAX_RHAT:
        raise NotConverged(f"The chains have not mixed: R-hat is {rhat:.3f}.")
    if not ess >= MIN_ESS:
        raise NotConverged(f"Too few effective draws: {ess:.0f}, of {MIN_ESS} needed.")
