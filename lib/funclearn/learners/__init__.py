"""What someone believes about a function after some examples.

A learner turns the observations of a `Task` into `Beliefs`: a mean and an SD at any point.
`predict` asks it for them. `funclearn.search` offers all these names too.
"""

from funclearn.learners.beliefs import Beliefs, free_parameters
from funclearn.learners.catalogue import COMPOSITES, LEARNERS, CompositeGP, MeanTracker, predict
from funclearn.learners.gaussian_process import FITTED_NOISE, GaussianProcess, LinearLearner
from funclearn.learners.kernels import RBF, Linear, Matern
from funclearn.learners.task import Task

__all__ = [
    "COMPOSITES",
    "FITTED_NOISE",
    "LEARNERS",
    "RBF",
    "Beliefs",
    "CompositeGP",
    "GaussianProcess",
    "Linear",
    "LinearLearner",
    "Matern",
    "MeanTracker",
    "Task",
    "free_parameters",
    "predict",
]
