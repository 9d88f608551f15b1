"""Models of how people choose what to observe: learners, strategies, fitting and comparison."""

from funclearn.search.learners import (
    FITTED_NOISE,
    LEARNERS,
    Beliefs,
    GaussianProcess,
    LinearLearner,
    predict,
)
from funclearn.search.models import MODELS, Model, simulate_agent
from funclearn.search.strategies import STRATEGIES, Trial, nearness
from funclearn.search.task import Task

__all__ = [
    "FITTED_NOISE",
    "LEARNERS",
    "MODELS",
    "STRATEGIES",
    "Beliefs",
    "GaussianProcess",
    "LinearLearner",
    "Model",
    "Task",
    "Trial",
    "nearness",
    "predict",
    "simulate_agent",
]
