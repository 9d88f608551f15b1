"""Bayes factor design analysis for a replication of the monster task."""

from funclearn.planning.effect_power import Scenario, evidence_rates, simulate_evidence
from funclearn.planning.identification import expected_results, paper_rates, play_paper
from funclearn.planning.model_power import (
    comparison_rates,
    paired_power,
    people_needed,
    simulate_pool,
)
from funclearn.planning.rates import smallest_sufficient

__all__ = [
    "Scenario",
    "comparison_rates",
    "evidence_rates",
    "expected_results",
    "paired_power",
    "paper_rates",
    "people_needed",
    "play_paper",
    "simulate_evidence",
    "simulate_pool",
    "smallest_sufficient",
]
