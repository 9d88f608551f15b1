"""Which priors `bridge_sample` accepts: those whose density, on the real line, integrates to 1."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms

from funclearn import InputError
from funclearn.bayes._engines.pymc_density import require_evidence, require_normalised

pytestmark = [pytest.mark.lengthy, pytest.mark.filterwarnings("ignore")]

RING = np.roll(np.eye(4, dtype=int), 1, axis=0) + np.roll(np.eye(4, dtype=int), -1, axis=0)


def check(build, normalised=()):
    with pm.Model(coords={"level": list("abc")}) as model:
        build()
    require_evidence(model, normalised)
    shapes, rng = model.eval_rv_shapes(), np.random.default_rng(0)
    points = [
        {v: rng.uniform(0.1, 0.9, shapes[v.name]) for v in model.value_vars} for _ in range(2)
    ]
    require_normalised(model, points, normalised)


def normal(sd, size):
    return pm.Normal.dist(0, sd, size=size)


def custom(logp, sd=1.0, **options):
    return pm.CustomDist("x", sd, dist=normal, logp=logp, **options)


def mixture(*components, **options):
    return pm.Mixture("x", [0.3, 0.7], components, **options)


def lkj(sd_dist, n=3):
    return pm.LKJCholeskyCov("x", n=n, eta=2, sd_dist=sd_dist)


def vector(logp, size):
    options = {"dist": lambda sd, size: normal(sd, None), "signature": "(n)->(n)"}
    return pm.CustomDist("x", np.ones(size), logp=lambda x, sd: logp(x).sum(-1), **options)


def standard(x):
    return pm.logp(pm.Normal.dist(), x)


VALID = {
    "funnel": lambda: pm.Normal("x", pm.Cauchy("mu", 0, 5), pm.HalfCauchy("sd", 5), shape=500),
    "vague precision": lambda: pm.Normal("x", 0, tau=pm.Gamma("tau", 0.001, 0.001)),
    "vague variance": lambda: pm.Normal("x", 0, pm.InverseGamma("v", 0.001, 0.001) ** 0.5),
    "vague log SD": lambda: pm.Normal("x", 0, pt.exp(pm.Normal("log_sd", 0, 1000))),
    "vague rates": lambda: pm.Beta("x", pm.Gamma("a", 0.01, 0.01), pm.Beta("b", 0.01, 0.01)),
    "saturated rates": lambda: pm.Beta(
        "x", mu=pm.math.invlogit(pm.Normal("slope", 0, 10) * np.arange(9)), nu=5
    ),
    "summed steps": lambda: pm.CustomDist("x", 1.0, dist=lambda *a: normal(*a).cumsum(), shape=6),
    "half t": lambda: pm.HalfStudentT("x", 1, 1e4, shape=300),
    "truncated": lambda: pm.Truncated("x", pm.Cauchy.dist(pm.Normal("mu"), 1), 0, 3, shape=2),
    "truncated gamma": lambda: pm.Truncated("x", pm.Gamma.dist(2, 1), upper=2),
    "far tail": lambda: pm.Truncated("x", pm.Gamma.dist(2, 1), lower=30, max_n_steps=10),
    "untransformed": lambda: pm.HalfStudentT("x", 4, 1, default_transform=None),
    "narrow spike": lambda: mixture(pm.Normal.dist(0, 1e-4), pm.Cauchy.dist(0, 1), shape=50),
    "far modes": lambda: mixture(pm.Normal.dist(-500), pm.Normal.dist(500)),
    "lkj": lambda: pm.MvNormal("u", chol=lkj(pm.HalfCauchy.dist(2))[0], shape=(4, 3)),
    "sparse simplex": lambda: pm.Dirichlet("x", np.full(5, 0.05)),
    "zero sum": lambda: pm.ZeroSumNormal("x", pm.HalfNormal("sd"), shape=(3, 4), n_zerosum_axes=2),
    "long walk": lambda: pm.GaussianRandomWalk(
        "x", 0, pm.HalfNormal("sd"), init_dist=pm.Normal.dist(), steps=300
    ),
    "autoregression": lambda: pm.AR(
        "x", pm.Uniform("rho", -1, 1, shape=1), 1, init_dist=pm.Normal.dist(), steps=5
    ),
    "derived density": lambda: pm.CustomDist("x", 1.0, dist=lambda *a: pt.exp(normal(*a))),
    "written density": lambda: custom(lambda x, sd: standard(x / sd) - pt.log(sd), 2.0, shape=200),
    "written vector": lambda: vector(standard, 4),
    "missing values": lambda: pm.MvNormal(
        "y", pm.Normal("mu"), np.eye(2), observed=np.array([[1, np.nan], [0, 2]])
    ),
    "dims": lambda: (
        pmd.ZeroSumNormal("x", pmd.HalfNormal("sd"), core_dims="level"),
        pmd.VonMises("angle", 0, 1, dims="level"),
    ),
}
INVALID = {
    "ordered": (lambda: pm.Normal("x", shape=3, transform=transforms.ordered), "ordered"),
    "ordered, far out": (
        lambda: pm.LogNormal("x", 50, shape=2, transform=transforms.ordered),
        "ordered",
    ),
    "ordered, with a wild parent": (
        lambda: pm.Normal("x", pm.Normal("mu", 0, 1e12), shape=5, transform=transforms.ordered),
        "ordered",
    ),
    "negative SD, in milliseconds": (lambda: pm.Normal("x", 0, pm.Normal("sd", 900, 500)), "SD"),
    "log of a normal": (lambda: pm.Normal("x", transform=transforms.log), "cuts off"),
    "narrower interval": (
        lambda: pm.Uniform("x", 0, 2, default_transform=transforms.Interval(0, 1)),
        "cuts off",
    ),
    "normal as an angle": (
        lambda: pm.Normal("x", 0, 3, transform=transforms.circular),
        r"integrates to 0\.7",
    ),
    "negative LKJ SDs": (lambda: lkj(pm.Normal.dist()), "negative SD"),
    "negative SD": (lambda: pm.Normal("x", 0, pm.Normal("sd", 2, 1)), "2% of its draws"),
    "crossed bounds": (lambda: pm.Uniform("x", pm.Normal("low"), 1), "unnormalised"),
    "no constant": (lambda: custom(lambda x, sd: -(x**2) / 2), r"integrates to 2\.5"),
    "no log SD": (lambda: custom(lambda x, sd: standard(x / sd), pm.HalfNormal("sd")), "not 1"),
    "no constant, vector": (lambda: vector(lambda x: -(x**2) / 2, 2), r"integrates to 6\."),
    "too long to check": (lambda: vector(standard, 300), "cannot be checked"),
    "no draws": (lambda: pm.CustomDist("x", logp=lambda x: -(x**2)), "cannot be checked"),
    "flat beyond its draws": (lambda: custom(lambda x, sd: 0 * x), "not 1"),
    "inner flat": (
        lambda: pm.CustomDist("x", dist=lambda size: 1 + pm.Flat.dist(size=size)),
        "improper",
    ),
    "spike": (lambda: mixture(pm.DiracDelta.dist(0.0), pm.Normal.dist()), "discrete"),
    "clipped": (
        lambda: pm.CustomDist("x", 1.0, dist=lambda *a: pt.clip(normal(*a), -1, 1)),
        r"integrates to 0\.68.*discrete",
    ),
    "hurdle": (lambda: pm.HurdleGamma("x", 0.7, 2, 1), "discrete"),
    "CAR": (lambda: pm.CAR("x", np.zeros(4), RING, 0.5, 1), "not 1"),
    "dims flat": (lambda: pmd.Flat("x"), "improper"),
    "dims censored": (lambda: pmd.Censored("x", pmd.Normal.dist(), lower=0), "discrete"),
}


@pytest.mark.parametrize("name", VALID)
def test_a_proper_prior_is_accepted(name):
    check(VALID[name])


@pytest.mark.parametrize("name", INVALID)
def test_a_prior_that_does_not_integrate_to_one_is_refused(name):
    build, cause = INVALID[name]
    with pytest.raises(InputError, match=cause):
        check(build)


@pytest.mark.parametrize("name", ["no draws", "too long to check"])
def test_vouching_covers_what_cannot_be_checked(name):
    check(INVALID[name][0], normalised=["x"])


@pytest.mark.parametrize("name", ["no constant", "ordered", "inner flat"])
def test_vouching_does_not_cover_what_is_shown_to_be_wrong(name):
    with pytest.raises(InputError):
        check(INVALID[name][0], normalised=["x"])
