"""Models of how people choose what to observe.

A `Model` is a learner and a strategy. `compare_search_models` fits models to each person, and
`fit_hierarchical` fits one to everyone at once. `simulate_agent`, `replay_models` and `Simulator`
let models choose. The learners of `funclearn.learners` are offered here too.
"""

from funclearn.comparison import protected_exceedance
from funclearn.learners import (
    COMPOSITES,
    FITTED_NOISE,
    LEARNERS,
    RBF,
    Beliefs,
    CompositeGP,
    GaussianProcess,
    Linear,
    LinearLearner,
    Matern,
    MeanTracker,
    Task,
    free_parameters,
    predict,
)
from funclearn.search.choice_rule import BETA_BOUNDS, TAU_BOUNDS, on_bound
from funclearn.search.compare import Comparison, compare_search_models
from funclearn.search.hierarchical import HierarchicalFit, fit_hierarchical
from funclearn.search.models import MODELS, STRATEGIES, Model, Trial, nearness
from funclearn.search.recovery import Simulator, confusion_matrix, draw_agents, inversion_matrix
from funclearn.search.simulate import choice_probabilities, replay_models, simulate_agent

__all__ = [
    "BETA_BOUNDS",
    "COMPOSITES",
    "FITTED_NOISE",
    "LEARNERS",
    "MODELS",
    "RBF",
    "STRATEGIES",
    "TAU_BOUNDS",
    "Beliefs",
    "Comparison",
    "CompositeGP",
    "GaussianProcess",
    "HierarchicalFit",
    "Linear",
    "LinearLearner",
    "Matern",
    "MeanTracker",
    "Model",
    "Simulator",
    "Task",
    "Trial",
    "choice_probabilities",
    "compare_search_models",
    "confusion_matrix",
    "draw_agents",
    "fit_hierarchical",
    "free_parameters",
    "inversion_matrix",
    "nearness",
    "on_bound",
    "predict",
    "protected_exceedance",
    "replay_models",
    "simulate_agent",
]
