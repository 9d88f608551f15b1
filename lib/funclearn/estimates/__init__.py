"""Models of what people answer after learning a function: by a rule, or by similarity.

`compare_estimate_models` fits models to each person and scores them on held-out items, and
`simulate_estimates` lets a model answer. `MODELS` holds the six usual ones, by name.
"""

from funclearn.estimates.compare import EstimateComparison, compare_estimate_models
from funclearn.estimates.models import MODELS
from funclearn.estimates.simulate import simulate_estimates
from funclearn.learners import free_parameters

__all__ = [
    "MODELS",
    "EstimateComparison",
    "compare_estimate_models",
    "free_parameters",
    "simulate_estimates",
]
