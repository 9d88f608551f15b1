"""The ten curves of Table 1, and their ease."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from funclearn.errors import InputError

RULES = {
    "line": "a·x + b",
    "power": "a·xᵇ + c",
    "parabola": "a·x² + b·x + c",
    "cubic": "a·x³ + b·x² + c·x + d",
}


@dataclass(frozen=True)
class Curve:
    """A row of Table 1: a rule, and the signs that a and b must have (0 is either).

    With `transform`, x is that function of the cue: a line in `np.sin` is a wave.
    """

    name: str
    family: str
    sign_a: int = 0
    sign_b: int = 0
    transform: Callable[[np.ndarray], np.ndarray] | None = None

    def __post_init__(self) -> None:
        if self.family not in RULES:
            raise InputError(f"`family` must be one of {list(RULES)}, not {self.family!r}.")
        signs = (-1, 1) if self.family == "power" else (-1, 0, 1)
        if self.sign_a not in signs or self.sign_b not in signs:
            raise InputError(f"The signs of a {self.family} curve must be among {signs}.")

    def x(self, cues: np.ndarray) -> np.ndarray:
        """What the rule is applied to; not finite where the transform has no value."""
        with np.errstate(all="ignore"):
            return cues if self.transform is None else np.asarray(self.transform(cues), dtype=float)

    @property
    def rule(self) -> str:
        return RULES[self.family]

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return {"line": 2, "cubic": 4}.get(self.family, 3)


CURVES = {
    1: Curve("rising line", "line", +1),
    2: Curve("falling line", "line", -1),
    3: Curve("rise to a ceiling", "power", -1, -1),
    4: Curve("rising power", "power", +1, +1),
    5: Curve("fall to a floor", "power", +1, -1),
    6: Curve("falling power", "power", -1, +1),
    7: Curve("hill", "parabola", -1),
    8: Curve("valley", "parabola", +1),
    9: Curve("rising cubic", "cubic", +1, -1),
    10: Curve("falling cubic", "cubic", -1, +1),
}
# The paper's text gives the two ends; even steps between them are our assumption.
EASE = tuple(np.linspace(0.115, 0.085, len(CURVES)).tolist())
