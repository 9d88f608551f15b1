"""Bayes factor design analysis for a replication of the monster task."""

from funclearn.planning.effect import Scenario, evidence_rates, simulate_evidence
from funclearn.planning.models import (
    comparison_rates,
    expected_results,
    paper_rates,
    people_needed,
    play_paper,
    simulate_pool,
)
from funclearn.planning.rates import smallest_sufficient

__all__ = [
    "Scenario",
    "comparison_rates",
    "evidence_rates",
    "expected_results",
    "paper_rates",
    "people_needed",
    "play_paper",
    "simulate_evidence",
    "simulate_pool",
    "smallest_sufficient",
]
