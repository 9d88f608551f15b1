"""The hierarchical model, against quadrature and against people whose parameters are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

import funclearn as fl
from funclearn import search
from funclearn._fast.population import Density, Guess
from funclearn.search.hierarchical import PooledLogit

GP = search.GaussianProcess(3.0, 0.5, 0.025)
UCB = search.Model(GP, search.STRATEGIES["UCB"])
SIGNED = search.Model(GP, lambda trial: {"mean": trial.mean, "near": search.nearness(trial)})


def play(model, people, n, cards, rng, **settings):
    """The comparison of one model on people who follow it, each on a linear function."""
    task, tables = search.Task(cards, (0, 40)), []
    outcomes = task.options @ [6, 3, 1] - 10
    for person in people.to_dict("records"):
        labels = {name: person.pop(name) for name in ("participant", "session") if name in person}
        rows = search.simulate_agent(model, task, outcomes, n, rng=rng, **person)
        tables.append(cards.iloc[rows].assign(**labels, trial=range(n), outcome=outcomes[rows]))
    choices = pd.concat(tables, ignore_index=True)
    return fl.compare_search_models(choices, cards, (0, 40), models={"m": model}, **settings)


def population(n, rng, tau=0.05, beta=2.0, sds=(0.5, 0.5)):
    taus, betas = rng.lognormal(np.log([tau, beta]), sds, (n, 2)).T
    return pd.DataFrame({"participant": range(n), "tau": taus, "beta": betas})


def log_probabilities(terms, weights, lapse=0.0):
    """Of each choice, for weights by (..., choice, term)."""
    utility = np.einsum("cok,...ck->...co", terms.values, weights)
    log_p = log_softmax(np.where(terms.available, utility, -np.inf), axis=-1)
    log_p = log_p[..., np.arange(len(terms.chosen)), terms.chosen]
    guess = lapse / terms.available.sum(axis=1)
    return np.log((1 - lapse) * np.exp(log_p) + guess) if lapse else log_p


@pytest.fixture(scope="module")
def small(cards):
    rng = np.random.default_rng(0)
    return play(UCB, population(12, rng), 12, cards, rng)


@pytest.mark.parametrize(("size", "lapse"), [(0, 0), (1, 0), (1, 0.2), (300, 0), (300, 0.01)])
def test_the_pooled_likelihood_and_its_gradient_are_the_softmax(small, size, lapse):
    terms = small.terms("m")
    logit = PooledLogit(terms, lapse)
    weights = size * np.random.default_rng(1).normal(size=(12, 2))

    def exact(flat):
        own = (flat.reshape(12, 2) / logit.spread)[terms.person]
        return log_probabilities(terms, own, lapse).sum()

    value, gradient = logit(weights)
    assert value == pytest.approx(exact(weights), rel=1e-6)
    numeric = approx_fprime(weights.ravel(), exact, 1e-6)
    np.testing.assert_allclose(gradient.ravel(), numeric, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("person", [[0, 1, 2, 3, 4], [0, 1, 0, 1, 2]])
def test_the_density_is_the_stated_model_whatever_the_guess(count, person):
    rng, group, person = np.random.default_rng(5), np.array([0, 0, 1, 1, 1]), np.array(person)
    roots, rows = rng.normal(size=(5, count, count)), rng.normal(size=(4, 5, count))
    guess = Guess(roots @ roots.mT, rows[0], rows[1] ** 2, rows[2])
    density = Density(
        lambda t: (np.sin(t + rows[3]).sum(), np.cos(t + rows[3])), group, person, guess
    )

    def natural(x):
        mu, sigma, theta = density.variables(x).values()
        z = density._split(x)[2]
        return mu, sigma, density._offsets(z, mu[group], sigma**-2)[0] if len(z) else z, theta

    def stated(x):
        mu, sigma, offset, theta = natural(x)
        expected = mu[group] + (offset[person] if len(offset) else 0)
        parts = [
            stats.norm.logpdf(mu, 0, 2.5),
            stats.gamma.logpdf(sigma, 2, scale=0.5),
            stats.norm.logpdf(offset, 0, sigma[-1]),
            stats.norm.logpdf(theta, expected, sigma[0]) + np.sin(theta + rows[3]),
        ]
        jacobian = approx_fprime(x, lambda x: np.concatenate(natural(x)).ravel())
        return np.concatenate(parts).sum() + np.linalg.slogdet(jacobian).logabsdet

    a, b = rng.uniform(-1, 1, (2, density.size))
    assert density(a)[0] - density(b)[0] == pytest.approx(stated(a) - stated(b), abs=1e-4)
    numeric = approx_fprime(a, lambda x: density(x)[0])
    np.testing.assert_allclose(density(a)[1], numeric, rtol=1e-4, atol=1e-4)


@pytest.mark.lengthy
def test_the_posterior_agrees_with_quadrature(small):
    terms = small.terms("m")
    offered = np.where(terms.available[:, :, None], terms.values, np.nan)
    spread = np.sqrt(np.nanvar(offered, axis=1).mean(axis=0))
    # a = ln(spread of μ / τ) and b = ln(β · spread of σ / spread of μ) have the stated priors.
    theta = np.linspace(-12, 6, 181)
    a, b = np.meshgrid(theta, theta, indexing="ij")
    weights = (np.stack([np.exp(a), np.exp(a + b)], axis=-1) / spread)[:, :, None]
    log_p = np.array([log_probabilities(terms, row.repeat(144, axis=1)) for row in weights])
    likelihoods = np.exp(log_p.reshape(181, 181, 12, 12).sum(axis=3)).transpose(2, 0, 1)
    mu, sd = (g.ravel() for g in np.meshgrid(np.arange(-8, 3, 0.125), np.arange(0.08, 4, 0.16)))
    normal = stats.norm.pdf(theta, mu[:, None], sd[:, None])
    normal /= normal.sum(axis=1, keepdims=True)
    prior = stats.norm.pdf(mu, 0, 2.5) * stats.gamma.pdf(sd, 2, scale=0.5)
    joint = np.outer(prior, prior)  # by the population of a, and that of b
    for own in likelihoods:
        joint *= normal @ (own / own.max()) @ normal.T
    joint /= joint.sum()
    of_a, of_b = joint.sum(axis=1), joint.sum(axis=0)
    others = joint / (normal @ likelihoods[0] @ normal.T).clip(1e-300)
    first = normal.T @ others @ normal * likelihoods[0]

    drawn = search.fit_hierarchical(small, "m").posterior.posterior
    shift = np.log([spread[0], spread[0] / spread[1]])
    for draws, exact in [
        (np.log(drawn["population"][:, :, 0]), shift + np.array([-of_a @ mu, of_b @ mu])),
        (drawn["sd"], [of_a @ sd, of_b @ sd]),
        (np.log(drawn["person"][:, :, 0]), shift + np.array([-first * a, first * b]).sum((1, 2))),
    ]:
        # With 400 effective draws, 0.15 posterior SDs are three standard errors.
        gap = (draws.mean(["chain", "draw"]) - exact) / draws.std(["chain", "draw"])
        assert abs(gap).max() < 0.15


@pytest.mark.lengthy
def test_an_effect_within_people_is_found_beside_their_large_differences(cards):
    rng = np.random.default_rng(2)
    people = pd.DataFrame({"participant": range(30), "weight_near": rng.normal(0, 1.5, 30)})
    people = people.merge(pd.DataFrame({"session": ["before", "later"]}), how="cross")
    people["weight_near"] -= 0.6 * (people["session"] == "later")
    comparison = play(SIGNED, people.assign(weight_mean=8), 22, cards, rng, condition="session")
    fit = search.fit_hierarchical(comparison, "m")

    effects = fit.effects.set_index(["group", "against", "parameter"]).loc["later", "before"]
    near, mean = effects.loc["weight_near"], effects.loc["weight_mean"]
    assert near.low < -0.6 < near.high < 0 and mean.low < 0 < mean.high
    # Treating the sessions as 60 different people would give a width of about 1.5.
    assert near.high - near.low < 0.8
    own = fit.people.query("parameter == 'weight_near'").merge(people)
    assert len(own) == 60 and own["estimate"].corr(own["weight_near"]) > 0.9
    assert own["weight_near"].between(own["low"], own["high"]).mean() > 0.85
    sd = fit.posterior.posterior["sd"].sel(parameter="weight_near").mean()
    assert float(sd) == pytest.approx(people["weight_near"].std(), rel=0.25)


@pytest.mark.lengthy
def test_a_short_run_is_refused(small):
    with pytest.raises(fl.NotConverged):
        search.fit_hierarchical(small, "m", draws=10)


def test_what_cannot_be_pooled_is_named(cards, small):
    rng = np.random.default_rng(3)
    with pytest.raises(fl.InputError, match="no label for participant 11"):
        search.fit_hierarchical(small, "m", groups=pd.Series("a", range(11)))
    with pytest.raises(fl.Unsupported, match="'b' has one"):
        search.fit_hierarchical(small, "m", groups=pd.Series(["a"] * 11 + ["b"]))
    with pytest.raises(fl.InputError, match="length_scal"):
        search.fit_hierarchical(small, "m", length_scal=2)
    people = population(2, rng)
    lapsing = play(search.Model(GP, UCB.strategy, (0, 1)), people.assign(lapse=0.1), 5, cards, rng)
    with pytest.raises(fl.InputError, match="lapse"):
        search.fit_hierarchical(lapsing, "m")
    flat = play(search.Model(GP, lambda trial: (trial.mean, 1.0)), people, 5, cards, rng)
    with pytest.raises(fl.Unsupported, match="differ between the options"):
        search.fit_hierarchical(flat, "m")


@pytest.mark.slow
def test_at_five_choices_pooling_beats_separate_fits_and_its_intervals_cover(cards, monkeypatch):
    """Studies of two groups of 30 people. For the manual's figures, make 20 and run with -s."""
    # Later attempts can take minutes, so a study that needs them counts as refused.
    monkeypatch.setattr("funclearn._fast.population.ATTEMPTS", 2)
    rng, people, groups, effects = np.random.default_rng(4), [], [], []
    for seed in range(studies := 12):
        medians = pd.DataFrame(
            rng.lognormal(np.log([0.05, 2]), 0.4, (2, 2)), columns=["tau", "beta"]
        )
        sds = rng.uniform(0.3, 1.0, 2)
        truth = pd.concat([population(30, rng, *row, sds) for row in medians.to_numpy()])
        truth["participant"] = range(60)
        comparison = play(UCB, truth, 5, cards, rng)
        labels = pd.Series(np.repeat([0, 1], 30))
        try:
            fit = search.fit_hierarchical(comparison, "m", groups=labels, seed=seed)
        except fl.NotConverged:
            continue
        alone = comparison.fits[["tau", "beta"]].to_numpy().ravel()
        people.append(
            fit.people.assign(true=truth[["tau", "beta"]].to_numpy().ravel(), alone=alone)
        )
        groups.append(fit.population.assign(true=medians.to_numpy().ravel()))
        effects.append(fit.effects.assign(true=(medians.loc[1] / medians.loc[0]).to_numpy()))

    def coverage(tables):
        return pd.concat(tables).eval("hit = low < true < high").groupby("parameter")["hit"].mean()

    errors = pd.concat(people, ignore_index=True).eval(
        "pooled = log(estimate / true) ** 2 \n separate = log(alone / true) ** 2"
    )
    rmse = errors.groupby("parameter")[["pooled", "separate"]].mean() ** 0.5
    covered = {"people": coverage(people), "groups": coverage(groups), "effects": coverage(effects)}
    print(f"{len(people)} of {studies} converged", rmse, pd.DataFrame(covered), sep="\n")
    assert (rmse["pooled"] < 0.5 * rmse["separate"]).all()
    assert covered["people"].between(0.92, 0.98).all()
    assert len(people) >= 0.75 * studies
    for name, count in {"groups": 2 * len(groups), "effects": len(effects)}.items():
        assert (covered[name] >= stats.binom.ppf(0.005, count, 0.95) / count).all()
