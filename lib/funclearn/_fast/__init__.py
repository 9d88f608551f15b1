"""The solvers behind `learners` and `search`. They take plain arrays, and know no task or person.

    posteriors, best_thetas    a Gaussian process's beliefs, and its best hyperparameters
    choice_nll, fit_weights    the likelihood of one person's choices, and its maximum
    pooled_log_likelihood      the likelihood of everyone's choices, for the sampler
    lowest_points              the minima of similar functions that have several dips

Import them from here. Only `population`, the sampler, is imported apart, as it is slow to load.
They share one folder because `compiling.jit` renews compiled code after edits within a folder.
"""

# ruff: noqa: F401
from funclearn._fast.gaussian import best_thetas, posteriors, smallest_gaps
from funclearn._fast.logit import Problem, choice_nll, fit_weights, in_blocks, pooled_log_likelihood
from funclearn._fast.minimum import grid_axis, lowest_points, survey_grid
from funclearn._fast.numerics import Array, Indices, Mask, Pair, Point
