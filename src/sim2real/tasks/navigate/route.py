"""A route: points to pass through in turn, as complex numbers, x + i · y (m)."""

import numpy as np

_SPACING = 0.02  # metres between the points of a given route that the robot may be nearest to
_EARLIER = 0.05  # metres nearer that a point must be, for each that it lies further along


def lengths_of(route: np.ndarray) -> np.ndarray:
    """Give the distance along a route to each of its points (m)."""
    return np.append(0, abs(np.diff(route)).cumsum())


def points_along(route: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Give the points at these distances along a route. Those beyond its end are its end."""
    return np.interp(distances, lengths_of(route), route)


def rest_of(route: np.ndarray, position: complex) -> np.ndarray:
    """Give a route from its point nearest to `position`. Where it passes twice, the first pass counts."""
    lengths = lengths_of(route)
    along = np.arange(0, lengths[-1] + _SPACING, _SPACING)
    points = points_along(route, along)
    nearest = (abs(points - position) + _EARLIER * along).argmin()
    return np.append(points[nearest], route[lengths > along[nearest]])
