"""Models of how people choose what to observe: learners, strategies, fitting and comparison."""

from funclearn.search.comparison import Comparison, compare_search_models
from funclearn.search.exceedance import protected_exceedance
from funclearn.search.learners import (
    FITTED_NOISE,
    LEARNERS,
    Beliefs,
    GaussianProcess,
    LinearLearner,
    predict,
)
from funclearn.search.logit import BETA_BOUNDS, TAU_BOUNDS, on_bound
from funclearn.search.models import MODELS, Model, simulate_agent
from funclearn.search.recovery import Simulator, confusion_matrix, draw_agents, inversion_matrix
from funclearn.search.strategies import STRATEGIES, Trial, nearness
from funclearn.search.task import Task

__all__ = [
    "BETA_BOUNDS",
    "FITTED_NOISE",
    "LEARNERS",
    "MODELS",
    "STRATEGIES",
    "TAU_BOUNDS",
    "Beliefs",
    "Comparison",
    "GaussianProcess",
    "LinearLearner",
    "Model",
    "Simulator",
    "Task",
    "Trial",
    "compare_search_models",
    "confusion_matrix",
    "draw_agents",
    "inversion_matrix",
    "nearness",
    "on_bound",
    "predict",
    "protected_exceedance",
    "simulate_agent",
]
