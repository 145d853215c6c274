"""A car on tyres that slip: the single-track model. Its parameters' names are those of `extensions.py`.

The car has the forward speed u, sideways speed s and yaw rate r, at the middle of its wheelbase L. Its
steering angle is δ, and it gains speed at the rate a. Each axle slips sideways by an angle, and pushes back:

    slip     front  tan δ - (s + r · L/2) / u          rear  -(s - r · L/2) / u
    load     front  1/2 - load_transfer · a / g        rear  1/2 + load_transfer · a / g
    limit    grip · √(1 - (traction_share · a / grip)²), and rear_grip times that at the rear
    push     load · limit · tanh(stiffness · slip / limit)

    ds/dt = front + rear - u · r,    dr/dt = (front - rear) · L/2 / turn_arm²

So it understeers or oversteers, by its axles' stiffnesses; it runs wide at the limit; and it may spin if
it brakes in a turn.
"""

from collections.abc import Mapping

from sim2real.core.arrays import Array, namespace
from sim2real.wheeled.drives.base import GRAVITY

_SUBSTEPS = 8
_CRAWL = 0.1  # m/s; at rest, a slip angle has no meaning
_LEAST_LOAD = 0.05  # of the car's weight
_LEAST_LIMIT = 0.3  # of the grip


def has_tyres(values: Mapping[str, Array]) -> bool:
    return "front_stiffness" in values


class Tyres:
    def __init__(self, values: Mapping[str, Array], wheelbase: float, period: float) -> None:
        self._values = values
        self._arm = wheelbase / 2
        self._period = period

    def step(self, before: Array, speed: Array, steering: Array, acceleration: Array) -> tuple[Array, Array]:
        """The reported (batch, 3) velocity one period after `before`, and its mean meanwhile.

        `speed` is the motor's mean over the period, and `steering` the servo's.
        """
        xp = namespace(before)
        values = self._values
        offset = values["slip_offset"] - self._arm  # of the reported pose, ahead of the middle
        yaw_rate = before[:, 2]
        sideways = before[:, 1] - offset * yaw_rate
        transfer = (values["load_transfer"] * acceleration / GRAVITY).clip(
            _LEAST_LOAD - 0.5, 0.5 - _LEAST_LOAD
        )
        used = values["traction_share"] * acceleration / values["grip"]
        limit = values["grip"] * xp.sqrt((1 - used * used).clip(min=_LEAST_LIMIT**2))
        slope = xp.tan(steering)

        path = []
        for _ in range(_SUBSTEPS):
            forward = self._forward(speed, sideways)
            front_slip = forward * slope - sideways - self._arm * yaw_rate
            rear_slip = self._arm * yaw_rate - sideways
            front = (0.5 - transfer) * _damping(front_slip, forward, values["front_stiffness"], limit)
            rear = (0.5 + transfer) * _damping(
                rear_slip, forward, values["rear_stiffness"], values["rear_grip"] * limit
            )
            sideways, yaw_rate = self._substep(forward, sideways, yaw_rate, slope, front, rear)
            path.append(xp.stack([forward, sideways + offset * yaw_rate, yaw_rate], axis=1))
        return path[-1], sum(path) / _SUBSTEPS

    def _forward(self, speed: Array, sideways: Array) -> Array:
        """A car that slides sideways goes forwards more slowly."""
        drift = sideways / abs(speed).clip(min=1)
        return speed / namespace(speed).sqrt(1 + self._values["scrub"] * drift * drift)

    def _substep(
        self, forward: Array, sideways: Array, yaw_rate: Array, slope: Array, front: Array, rear: Array
    ) -> tuple[Array, Array]:
        """The next sideways speed and yaw rate. It is implicit, since a slow car's tyres are very stiff."""
        seconds = self._period / _SUBSTEPS
        arm = self._arm
        leverage = arm / (self._values["turn_arm"] ** 2 + 1e-4)
        both = seconds * (front + rear)
        imbalance = seconds * (front - rear)
        steered = seconds * front * forward * slope
        # Two equations, a · s + b · r = e and c · s + d · r = f.
        a = 1 + both
        b = imbalance * arm + seconds * forward
        c = imbalance * leverage
        d = 1 + both * arm * leverage
        e = sideways + steered
        f = yaw_rate + steered * leverage
        determinant = a * d - b * c
        return (e * d - b * f) / determinant, (a * f - e * c) / determinant


def _damping(slip_speed: Array, forward: Array, stiffness: Array, limit: Array) -> Array:
    """A tyre's push (m/s²) for each m/s at which it now slips sideways."""
    linear = stiffness / abs(forward).clip(min=_CRAWL)
    demand = (abs(slip_speed) * linear / limit).clip(min=0.01)
    return linear * namespace(demand).tanh(demand) / demand
