"""What each parameter may be before a log is seen, and the standardised coordinates that this defines."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Values: TypeAlias = dict[str, Any]
"""By name, a number or an array of numbers, such as one for each joint."""


class Prior(NamedTuple):
    """A normal distribution between two bounds. Each field is a number, or has the shape of `mean`."""

    mean: float | np.ndarray
    std: float | np.ndarray
    """Where it is 0, the parameter is held at its mean."""
    low: float | np.ndarray = -np.inf
    high: float | np.ndarray = np.inf
    is_log: bool = False
    """If so it is log-normal: `mean` is the median, and `std` is that of the natural logarithm."""
    groups: np.ndarray | None = None
    """A number for each entry. Those with the same one are alike: they share one value of this prior."""
    spread: float | np.ndarray = 0.0
    """The standard deviation of an entry about that shared value, in the units of `std`."""


class ParameterSpace:
    """Maps named values to and from a point: a vector with a coordinate for each number that is free.

    A coordinate is a distance from the prior's mean, in the prior's standard deviations. So the prior of a
    point is the standard normal distribution, whatever the parameters' units, unless some are in groups.
    """

    def __init__(self, priors: Mapping[str, Prior]) -> None:
        self._shapes = {name: np.shape(prior.mean) for name, prior in priors.items()}
        self._mean = self._flattened({name: prior.mean for name, prior in priors.items()})
        std = self._flattened({name: prior.std for name, prior in priors.items()})
        is_log = self._flattened({name: prior.is_log for name, prior in priors.items()}).astype(bool)
        # No factor moves a parameter away from zero.
        self._is_free = (std > 0) & ~(is_log & (self._mean <= 0))
        self._std = std[self._is_free]
        self._is_log = is_log[self._is_free]

        self.low = self._standardised({name: prior.low for name, prior in priors.items()})
        self.high = self._standardised({name: prior.high for name, prior in priors.items()})
        entries = [(name, index) for name, prior in priors.items() for index in range(np.size(prior.mean))]
        self.coordinates = [entry for entry, is_free in zip(entries, self._is_free, strict=True) if is_free]
        """For each coordinate, its parameter's name and its index in that parameter's array."""
        own = {
            name: np.arange(np.size(prior.mean)).reshape(np.shape(prior.mean))
            for name, prior in priors.items()
        }
        groups = own | {name: prior.groups for name, prior in priors.items() if prior.groups is not None}
        labels = [(name, group) for name in priors for group in np.ravel(groups[name]).tolist()]
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        self.groups = np.array([numbers[label] for label in labels], int)[self._is_free]
        """A number for each coordinate, which it shares with those that it is like."""
        spreads = self._flattened({name: prior.spread for name, prior in priors.items()})
        self.spreads = spreads[self._is_free] / self._std
        """Of each coordinate about its group's value."""

    def point(self, values: Values) -> np.ndarray:
        """The point of `values`, or the nearest one within the bounds.

        Zero has no logarithm, so a log-normal parameter that is zero is taken to be at its median.
        """
        point = self._standardised(values).clip(self.low, self.high)
        return np.where(point == -np.inf, np.minimum(0, self.high), point)

    def values(self, point: np.ndarray) -> Values:
        """The parameters at a point, in their own units."""
        change = point * self._std
        free = self._mean[self._is_free]
        free[self._is_log] *= np.exp(change[self._is_log])
        free[~self._is_log] += change[~self._is_log]
        numbers = self._mean.copy()
        numbers[self._is_free] = free
        return self._named(numbers)

    def distances(self, lengths: np.ndarray) -> Values:
        """Lengths along the coordinates, in the units of each prior's `std`. A fixed parameter's is 0."""
        numbers = np.zeros_like(self._mean)
        numbers[self._is_free] = lengths * self._std
        return self._named(numbers)

    def growth(self, step: np.ndarray) -> np.ndarray:
        """The logarithm of the factor by which a step multiplies each parameter, if that is log-normal."""
        return step * self._std

    def rates(self, point: np.ndarray) -> np.ndarray:
        """How fast each coordinate moves with the logarithm of its parameter."""
        return np.where(self._is_log, 1 / self._std, point + self._mean[self._is_free] / self._std)

    def scaled(self, point: np.ndarray, coordinates: np.ndarray, growth: np.ndarray) -> np.ndarray:
        """The point at which those coordinates' parameters are exp(`growth`) times as great."""
        moved = point.copy()
        change = np.where(self._is_log[coordinates], growth, np.expm1(growth))
        moved[coordinates] += change * self.rates(point)[coordinates]
        return moved

    def lengths(self, distances: Values) -> np.ndarray:
        """The inverse of `distances`. A parameter that they leave out has 0."""
        return self._flattened(dict.fromkeys(self._shapes, 0.0) | distances)[self._is_free] / self._std

    def _standardised(self, values: Values) -> np.ndarray:
        numbers = self._flattened(values)[self._is_free]
        mean = self._mean[self._is_free]
        change = numbers - mean
        with np.errstate(divide="ignore"):  # a bound at or under zero is infinitely far away
            change[self._is_log] = np.log(numbers[self._is_log].clip(min=0) / mean[self._is_log])
        return change / self._std

    def _flattened(self, values: Values) -> np.ndarray:
        parts = [np.broadcast_to(values[name], shape).ravel() for name, shape in self._shapes.items()]
        return np.concatenate(parts, dtype=float)

    def _named(self, numbers: np.ndarray) -> Values:
        values: Values = {}
        first = 0
        for name, shape in self._shapes.items():
            if shape:
                values[name] = numbers[first : first + math.prod(shape)].reshape(shape)
            else:
                values[name] = float(numbers[first])
            first += math.prod(shape)
        return values
