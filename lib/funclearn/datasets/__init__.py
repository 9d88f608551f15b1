"""The numbers that the papers print, and a module for each set of public data."""

from funclearn.datasets.published import (
    WIDTH_IN_SES,
    Printed,
    Published,
    assumptions,
    misprints,
    read_published,
)

__all__ = [
    "WIDTH_IN_SES",
    "Printed",
    "Published",
    "assumptions",
    "doozandeh",
    "dynamic_function",
    "function_estimation",
    "jones2018",
    "kwg",
    "misprints",
    "read_published",
    "seitz2024",
    "wu2020",
]
