"""A wheeled base's equations of motion. Their names are those of the parameters in `physical.py`.

What is in brackets is there only for a robot that needs it, and is declared in `extensions.py`.

1. A command arrives late:  u(t) = command(t - delay).  [The turn is turn_delay later still.]
2. [The firmware shapes it. Reversing waits for reverse_pause, and is scaled by reverse_gain. A command
   at the share x of its limit is scaled by 1 + curve · (x - 1), and turning takes turn_drag · x of the
   speed. The result changes no faster than ramp_up away from zero, and ramp_down towards it.
   It follows an S-curve, as controllers.py says.]
3. The drive asks each wheel for a speed a. The wheel's motor settles at

       clip(gain · a · a⁶ / (a⁶ + dead_band⁶), ±saturation)

   and the drive's kinematics turn those speeds back into a set point r for each channel.
   [Each side has a PI loop of its own, as controllers.py says.]
4. An actuator m follows each set point, with a lag and at a limited rate:

       [inertia² · d²m/dt²] + lag · dm/dt = r [+ i] - m,    |dm/dt| ≤ max_acceleration or max_turn_change

   [Towards zero, the speed's limit is max_braking.]
   [A PI loop adds what it has fallen behind:  di/dt = integral · (r - m),  |i| ≤ windup.]

5. The actuators give an ideal forward speed v, sideways speed s and yaw rate w. Driven, the body has

       yaw rate  w' = w / (1 + understeer · v²)    [levelling off at top_yaw_rate]
       sideways  s' = s + (slip_offset + slip_gain · v) · w'

6. To reach that velocity takes accelerations, which share the tyres' grip:

       effort = |(forward, sideways, turn_arm · yaw) acceleration| / grip

   The body makes the share (1 + effort⁴)^(-1/4) of each, with effort / turn_grip for yaw, and slides on.

[A car may have tyres in place of steps 5 and 6, as tyres.py says.]
"""

from collections.abc import Mapping
from typing import NamedTuple

from sim2real.core import geometry
from sim2real.core.arrays import Array, namespace
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.grounding.controllers import SCurves, SideLoops
from sim2real.wheeled.grounding.tyres import Tyres, has_tyres

_UNLIMITED = 1e6
_DOUBLINGS = 8  # a second-order response is worked out in 2⁸ parts of a period


class _State(NamedTuple):
    """The parts of the model's state, each (batch, columns).

    One that the model does not need has no columns.
    """

    actuators: Array
    rates: Array
    """The actuators' rates of change."""
    integrals: Array
    """What a PI loop adds to each set point."""
    ramps: Array
    """The commands, as far as the firmware has let them move."""
    reversing: Array
    """How long the command has been to reverse (s)."""
    curves: Array
    sides: Array
    """The states of `SCurves` and `SideLoops`."""
    velocity: Array
    """The body's, at the period's end."""


class WheeledPhysics:
    """The equations for some values. A state begins with an actuator for each command channel.

    `delays` says how late a command arrives, in (1 or batch, channels) seconds. The methods take a command
    that has arrived.
    """

    def __init__(self, values: Mapping[str, Array], drive: Drive, period: float, exact: bool) -> None:
        self._values = values
        self._drive = drive
        self._period = period
        self._exact = exact
        xp = namespace(values["delay"])
        width = len(drive.channels)
        self._limits = drive.limits.tolist()
        self.delays = values["delay"][:, None] + self._by_channel(None, "turn_delay", 0)
        self.delays = self.delays.clip(min=0)
        self._reach = period * self._by_channel("max_acceleration", "max_turn_change")
        braking = "max_braking" if "max_braking" in values else "max_acceleration"
        self._braking_reach = period * self._by_channel(braking, "max_turn_change")
        self._ramp_up = period * self._by_channel("speed_ramp_up", "turn_ramp_up", _UNLIMITED)
        self._ramp_down = period * self._by_channel("speed_ramp_down", "turn_ramp_down", _UNLIMITED)

        lag = self._by_channel("speed_lag", "turn_lag")
        inertia = self._by_channel("speed_inertia", "turn_inertia", 0)
        self._springy = "speed_inertia" in values or "turn_inertia" in values
        self._spring = _second_order(lag, inertia, period) if self._springy else None
        self._closed = 1 - xp.exp(-period / lag)  # the share of a gap that one period closes
        # The share of a change by which the period's mean falls short of its end.
        sluggishness = lag + 2 * inertia
        self._late = 1 - 1 / (1 - xp.exp(-period / sluggishness)) + sluggishness / period
        self._body_late = _by_axis(self._late)
        self._integrated = 1 - xp.exp(-period * self._by_channel("speed_integral", "turn_integral"))
        self._windup = self._by_channel("speed_windup", "turn_windup")

        self._curves = SCurves(values, drive.per_channel("speed", "turn"), period)
        self._sides = SideLoops(values, period)
        self._tyres = Tyres(values, drive.spec.wheelbase, period) if has_tyres(values) else None

        integrating = "speed_integral" in values or "turn_integral" in values
        ramped = "speed_ramp_up" in values or "turn_ramp_up" in values
        widths = [
            width,
            width if self._springy else 0,
            width if integrating else 0,
            width if ramped else 0,
            1 if "reverse_pause" in values else 0,
            self._curves.size,
            self._sides.size,
            3,
        ]
        self._columns = [slice(sum(widths[:n]), sum(widths[: n + 1])) for n in range(len(widths))]
        self.state_size = sum(widths)

    def step(self, state: Array, command: Array) -> tuple[Array, Array]:
        """The state one period later, and the mean velocity meanwhile."""
        old = _State(*(state[:, columns] for columns in self._columns))
        command, reversing = self._paused(command, old.reversing)
        command, ramps = self._ramped(self._shaped(command), old.ramps)
        command, curves = self._curves.step(command, old.curves)
        set_point, sides = self._sides.step(self._set_point(command), old.sides)
        actuators, rates, integrals, load = self._regulated(old, set_point)
        after, mean = self._moved(old, actuators, load)
        new = _State(actuators, rates, integrals, ramps, reversing, curves, sides, after)
        return namespace(state).concatenate(new, axis=1), mean

    def _moved(self, old: _State, actuators: Array, load: Array) -> tuple[Array, Array]:
        """Steps 5 and 6: the body's velocity at the period's end, and its mean.

        At the limit of the tyres or of the motors, velocity changes evenly.
        """
        if self._tyres:
            change = actuators - old.actuators
            speed, steering = (actuators - (self._late + load * (0.5 - self._late)) * change).T
            return self._tyres.step(old.velocity, speed, steering, change[:, 0] / self._period)
        after, strain = self._within_grip(self._driven_velocity(actuators), old.velocity)
        if self._exact:
            strain = namespace(load).maximum(strain, _by_axis(load))
        late = self._body_late + strain * (0.5 - self._body_late)
        return after, after - late * (after - old.velocity)

    def state_for(self, velocity: Array, command: Array) -> Array:
        """The state at the end of a period in which `command` gave the mean `velocity`."""
        xp = namespace(velocity)
        set_point = self._set_point(self._shaped(command))
        forward, sideways, yaw_rate = velocity.T
        ideal = forward, sideways - self._slip(forward, yaw_rate), yaw_rate * self._widening(forward)
        mean = self._drive.actuators_for(xp.stack(ideal, axis=1), set_point)
        _, rates, integrals, ramps, reversing, *_ = (each.stop - each.start for each in self._columns)
        controllers = self._curves.settled(mean), self._sides.settled(mean)
        is_shaped = rates or ramps or self._curves.size or self._sides.size
        last = mean
        if not is_shaped:  # otherwise the command does not say how fast it is changing
            last = mean + self._late * (self._following(mean, mean, set_point)[0] - mean)
        gained = xp.stack(self._driven_velocity(last), axis=1) - xp.stack(self._driven_velocity(mean), axis=1)
        most = self._values["grip"][:, None] * self._period / 2
        long_ago = _UNLIMITED * (-command[:, :reversing]).clip(min=0)
        unseen = 0 * mean[:, :rates], 0 * mean[:, :integrals]
        parts = last, *unseen, mean[:, :ramps], long_ago, *controllers, velocity + gained.clip(-most, most)
        return xp.concatenate(parts, axis=1)

    def _by_channel(self, speed: str | None, turn: str, absent: float = 0.0) -> Array:
        """Give (1 or batch, channels) values, from a parameter for the speeds and one for the turn."""
        xp = namespace(self._values["delay"])
        delay = self._values["delay"]
        speeds, turns = (self._values.get(name or "", xp.full_like(delay, absent)) for name in (speed, turn))
        return xp.stack(self._drive.per_channel(speeds, turns), axis=1)

    def _paused(self, command: Array, reversing: Array) -> tuple[Array, Array]:
        """Step 2: hold back a command to reverse for `reverse_pause`. Also gives how long it has lasted."""
        if not reversing.shape[1]:
            return command, reversing
        xp = namespace(command)
        speed = command[:, :1]
        reversing = xp.where(speed < 0, reversing + self._period, 0)
        passed = ((reversing - self._values["reverse_pause"][:, None]) / self._period).clip(0, 1)
        return xp.concatenate([xp.where(speed < 0, passed * speed, speed), command[:, 1:]], axis=1), reversing

    def _shaped(self, command: Array) -> Array:
        """Step 2: apply the curves and `reverse_gain`, which have no state."""
        values = self._values
        xp = namespace(command)
        if not values.keys() & {"reverse_gain", "speed_curve"}:
            return command
        *speeds, turn = command.T
        if "speed_curve" in values:
            turning = abs(turn) / self._limits[-1]
            kept = 1 - values["turn_drag"] * turning
            speeds = [
                kept * each * (1 + values["speed_curve"] * (abs(each) / self._limits[0] - 1))
                for each in speeds
            ]
            turn = turn * (1 + values["turn_curve"] * (turning - 1))
        if "reverse_gain" in values:
            speeds[0] = xp.where(speeds[0] < 0, values["reverse_gain"] * speeds[0], speeds[0])
        return xp.stack([*speeds, turn], axis=1)

    def _ramped(self, command: Array, ramps: Array) -> tuple[Array, Array]:
        """Step 2: the ramps' mean over the period, and where they end."""
        if not ramps.shape[1]:
            return command, ramps
        gap = command - ramps
        reach = _reach(ramps, gap, self._ramp_up, self._ramp_down)
        change = gap.clip(-reach, reach)
        return ramps + change * (1 - abs(change) / (2 * reach)), ramps + change

    def _set_point(self, command: Array) -> Array:
        """Step 3: what each actuator settles at."""
        return self._drive.set_point(command, self._values, self._motor)

    def _motor(self, asked: Array, gain: Array) -> Array:
        beyond = (asked / self._values["dead_band"]) ** 2
        beyond = beyond * beyond * beyond  # a steep edge, but smooth enough to fit
        limit = self._values["saturation"]
        return (gain * asked * beyond / (1 + beyond)).clip(-limit, limit)

    def _regulated(self, old: _State, set_point: Array) -> tuple[Array, Array, Array, Array]:
        """Step 4, with any PI loop: actuators, rates and integrals one period on, and the load."""
        if not old.integrals.shape[1]:
            actuators, rates, load = self._following(old.actuators, old.rates, set_point)
            return actuators, rates, old.integrals, load
        actuators, rates, load = self._following(old.actuators, old.rates, set_point + old.integrals)
        integrals = old.integrals + self._integrated * (set_point - (old.actuators + actuators) / 2)
        return actuators, rates, integrals.clip(-self._windup, self._windup), load

    def _following(self, actuators: Array, rates: Array, set_point: Array) -> tuple[Array, Array, Array]:
        """Step 4: the actuators and their rates one period on, and the share of their limits that it took."""
        gap = set_point - actuators
        reach = self._reach
        if self._spring is None:
            change = gap * self._closed
        else:
            (closed, coasted), (pushed, kept) = self._spring
            change = gap * closed + rates * coasted
            rates = gap * pushed + rates * kept
        if "max_braking" in self._values:
            reach = _reach(actuators, change, reach, self._braking_reach)
        if self._spring is not None:
            rates = rates.clip(-reach / self._period, reach / self._period)
        change = change.clip(-reach, reach)
        return actuators + change, rates, abs(change) / reach

    def _driven_velocity(self, actuators: Array) -> tuple[Array, Array, Array]:
        """Step 5: the body's velocity under these actuators, if it has grip enough."""
        forward, sideways, yaw_rate = self._drive.ideal_velocity(actuators)
        yaw_rate = yaw_rate / self._widening(forward)
        if "top_yaw_rate" in self._values:
            yaw_rate = yaw_rate / (1 + (yaw_rate / self._values["top_yaw_rate"]) ** 10) ** 0.1
        return forward, sideways + self._slip(forward, yaw_rate), yaw_rate

    def _widening(self, speed: Array) -> Array:
        return (1 + self._values["understeer"] * speed * speed).clip(min=0.5)

    def _slip(self, speed: Array, yaw_rate: Array) -> Array:
        return (self._values["slip_offset"] + self._values["slip_gain"] * speed) * yaw_rate

    def _within_grip(self, driven: tuple[Array, Array, Array], before: Array) -> tuple[Array, Array]:
        """Step 6. Gives the velocity at the period's end, and the share of the grip that each part took."""
        values = self._values
        forward, sideways, yaw_rate = driven
        ahead, aside = geometry.rotate(before[:, 0], before[:, 1], -self._period * before[:, 2])
        push = forward - ahead
        pull = sideways - aside
        twist = yaw_rate - before[:, 2]
        xp = namespace(before)
        lever = values["turn_arm"] * twist
        effort = xp.sqrt(push * push + pull * pull + lever * lever) / (values["grip"] * self._period)
        demand = xp.stack([effort, effort, effort / values["turn_grip"]], axis=1)
        square = demand * demand
        met = 1 / xp.sqrt(xp.sqrt(1 + square * square))  # 1, and then 1 / demand; but smooth enough to fit
        coasting = xp.stack([ahead, aside, before[:, 2]], axis=1)
        return coasting + met * xp.stack([push, pull, twist], axis=1), met * demand


def _by_axis(by_channel: Array) -> Array:
    """Spread values by channel over (forward, sideways, yaw).

    With no sideways channel, slip takes the turn's.

    It uses slices, since a list of columns would have to be sent to a GPU.
    """
    return namespace(by_channel).concatenate([by_channel[:, :2], by_channel[:, -1:]], axis=1)


def _reach(value: Array, way: Array, growing: Array, falling: Array) -> Array:
    """The most that `value` changes in a period, with one limit on the way to zero and another beyond it."""
    share_falling = (abs(value) / falling).clip(max=1) * (way * value < 0)
    return share_falling * falling + (1 - share_falling) * growing


def _second_order(
    lag: Array, inertia: Array, period: float
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """How one period changes an actuator, and what its rate becomes: each per unit of gap, and of rate."""
    xp = namespace(lag)
    part = period / 2**_DOUBLINGS
    # The rate is taken implicitly, which holds good as the inertia goes to zero.
    pushed = part / (inertia**2 + part * lag)
    kept = inertia**2 / (inertia**2 + part * lag)
    rows = [xp.stack(row, axis=-1) for row in ((1 - part * pushed, -part * kept), (pushed, kept))]
    step = xp.stack(rows, axis=-2)  # takes (gap, rate) one part on
    for _ in range(_DOUBLINGS):
        step = step @ step
    return (1 - step[..., 0, 0], -step[..., 0, 1]), (step[..., 1, 0], step[..., 1, 1])
