"""The confidence formula and its two reduced forms."""

import math
from dataclasses import asdict, dataclass
from numbers import Real

from funclearn.errors import InputError


@dataclass(frozen=True)
class Formula:
    """confidence = scale · (k₁·ease + k₂·fit − k₃·nˣ − offset); the defaults are the paper's."""

    ease_weight: float = 20
    fit_weight: float = 3
    size_weight: float = 4.5
    size_exponent: float = -1.7
    offset: float = 3.2
    scale: float = 5

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise InputError(f"`{name}` must be a finite number, not {value!r}.")

    def __call__(self, ease: float, fit: float, n: int) -> float:
        merit = self.ease_weight * ease + self.fit_weight * fit
        return self.scale * (merit - self.size_weight * n**self.size_exponent - self.offset)


STANDARD = Formula()  # Section 4.4.1
FIT_ALONE = Formula(ease_weight=0, fit_weight=1, size_weight=0, offset=0, scale=10)  # Table 3
NO_SAMPLE_SIZE = Formula(size_weight=0, offset=4, scale=8)  # Table 4
VARIANTS = {"standard": STANDARD, "fit_alone": FIT_ALONE, "no_sample_size": NO_SAMPLE_SIZE}
