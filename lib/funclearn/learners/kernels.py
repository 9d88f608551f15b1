"""Kernels: how strongly a Gaussian process expects two options' outcomes to go together."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from funclearn._fast import Array
from funclearn.errors import InputError
from funclearn.inputs import finite, finite_number
from funclearn.learners.task import Task

# (a, b) or (a, b, length_scale) -> a row per point of a, and a column per point of b
type KernelFunction = Callable[..., ArrayLike]


class Kernel(ABC):
    """Kernels can be added, and multiplied by a positive number. The parts of a sum share λ."""

    @abstractmethod
    def matrix(self, task: Task, a: Array, b: Array, length_scale: float) -> Array:
        """Compute k(a, b).

        Parameters
        ----------
        task : Task
            The task, which sets the scale of each feature.
        a, b : ndarray
            A row per point, in the features' own units.
        length_scale : float
            λ, in grid steps.

        Returns
        -------
        ndarray
            A row per point of `a`, and a column per point of `b`.
        """

    def variance(self, task: Task, points: Array, length_scale: float) -> Array:
        """Compute k(x, x).

        Parameters
        ----------
        task : Task
            The task, which sets the scale of each feature.
        points : ndarray
            A row per point, in the features' own units.
        length_scale : float
            λ, in grid steps.

        Returns
        -------
        ndarray
            A value per point.
        """
        return np.ones(len(points))

    @property
    def has_length_scale(self) -> bool:
        """Whether the kernel depends on λ."""
        return True

    def __add__(self, other: "Kernel | KernelFunction") -> "Kernel":
        return Sum(((1.0, self), (1.0, as_kernel(other))))

    def __mul__(self, weight: float) -> "Kernel":
        finite_number(weight, "A kernel's weight", above=0)
        return Sum(((float(weight), self),))

    __radd__, __rmul__ = __add__, __mul__


@dataclass(frozen=True)
class RBF(Kernel):
    """k = exp(−r² / 2), where r is the distance in grid steps, over λ (Eq. 24)."""

    def matrix(self, task: Task, a: Array, b: Array, length_scale: float) -> Array:
        return np.exp(-0.5 * cdist(a / task.step, b / task.step, "sqeuclidean") / length_scale**2)


@dataclass(frozen=True)
class Matern(Kernel):
    """Rougher functions than the RBF's. With s = r √(2ν), where r is the distance over λ:

        k = e⁻ˢ for ν = 0.5,      (1 + s) e⁻ˢ for ν = 1.5,      (1 + s + s²/3) e⁻ˢ for ν = 2.5

    Parameters
    ----------
    nu : {0.5, 1.5, 2.5}
        The smaller ν is, the rougher the functions are.
    """

    nu: float = 1.5

    def __post_init__(self) -> None:
        if self.nu not in (0.5, 1.5, 2.5):
            raise InputError(f"nu must be 0.5, 1.5 or 2.5, not {self.nu!r}")

    def matrix(self, task: Task, a: Array, b: Array, length_scale: float) -> Array:
        s = cdist(a / task.step, b / task.step) * np.sqrt(2 * self.nu) / length_scale
        return (1 + (self.nu > 1) * s + (self.nu > 2) * s**2 / 3) * np.exp(-s)


@dataclass(frozen=True)
class Linear(Kernel):
    """k = 1 + x·x′, with each feature running from −1 to 1 over the options."""

    has_length_scale = False

    def matrix(self, task: Task, a: Array, b: Array, length_scale: float) -> Array:
        return 1 + self._centred(task, a) @ self._centred(task, b).T

    def variance(self, task: Task, points: Array, length_scale: float) -> Array:
        return 1 + (self._centred(task, points) ** 2).sum(axis=1)

    @staticmethod
    def _centred(task: Task, points: Array) -> Array:
        return (points - task.centre) / (task.span / 2)


@dataclass(frozen=True)
class Sum(Kernel):
    parts: tuple[tuple[float, Kernel], ...]  # each with its weight

    def matrix(self, task: Task, a: Array, b: Array, length_scale: float) -> Array:
        return np.sum([w * k.matrix(task, a, b, length_scale) for w, k in self.parts], axis=0)

    def variance(self, task: Task, points: Array, length_scale: float) -> Array:
        return np.sum([w * k.variance(task, points, length_scale) for w, k in self.parts], axis=0)

    @property
    def has_length_scale(self) -> bool:
        return any(kernel.has_length_scale for _, kernel in self.parts)


@dataclass(frozen=True, eq=False)
class FunctionKernel(Kernel):
    """A user's kernel. It gets the points, and λ if it asks for it, in the features' own units."""

    function: KernelFunction = field(repr=False)

    def matrix(self, task: Task, a: Array, b: Array, length_scale: float) -> Array:
        if len(a) == 0 or len(b) == 0:
            return np.zeros((len(a), len(b)))
        extra = {"length_scale": length_scale * task.step} if self.has_length_scale else {}
        k = finite(self.function(a.copy(), b.copy(), **extra), "The kernel's matrix")
        if k.shape != (len(a), len(b)):
            raise InputError("kernel(a, b) must return a row per point of a and a column per b")
        # The algebra would turn an impossible covariance into plausible beliefs.
        square, slack = k[:, : len(a)], 1e-6 * np.abs(k).max()
        if np.array_equal(a, b[: len(a)]) and (
            np.abs(square - square.T).max() > slack or np.linalg.eigvalsh(square)[0] < -slack
        ):
            raise InputError("A kernel's matrix must be symmetric and positive semi-definite")
        return k

    def variance(self, task: Task, points: Array, length_scale: float) -> Array:
        blocks = np.array_split(points, len(points) // 100 + 1)
        return np.concatenate([self.matrix(task, x, x, length_scale).diagonal() for x in blocks])

    @cached_property
    def has_length_scale(self) -> bool:
        return "length_scale" in inspect.signature(self.function).parameters


def as_kernel(kernel: Kernel | KernelFunction) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if callable(kernel) and not isinstance(kernel, type):
        return FunctionKernel(kernel)
    raise InputError(f"A kernel is RBF(), Matern(), Linear(), a sum or a function, not {kernel!r}")
