"""The optional parts of a base's physical model: their parameters, and the values to start a fit from."""

import itertools

import numpy as np

from sim2real.core.arrays import Array
from sim2real.wheeled.drives.base import Drive, gain
from sim2real.wheeled.parameters import Extension, Parameter, Values

IDLE_WITH_TYRES = ("understeer", "slip_gain", "turn_grip", "top_yaw_rate")
"""The parameters whose work a car's tyres take over."""

_RATES = np.array([0.25, 0.5, 1, 2, 4, 12])  # to try: of a command's limit, each second


def extensions_for(drive: Drive, shared: dict[str, Parameter]) -> list[Extension]:
    """List a drive's extensions in the order in which they are tried. `shared` are its usual parameters."""
    speed, *_, turn = drive.limits.tolist()
    unit = drive.parameters()["max_turn_change"].unit
    # fmt: off
    reversing = {
        "reverse_gain": gain("The speed in reverse, over that for the same command forwards."),
        "reverse_pause": Parameter("s", 0, 0, 1.5, "How long it waits before it reverses."),
    }
    braking = {
        "max_braking": Parameter("m/s²", 4 * speed, 0.05 * speed, 40 * speed,
            "How fast the motors can lose speed.", ("low",)),
    }
    curves = {
        "speed_curve": Parameter("", 0, -0.4, 0.6,
            "The share by which it is weaker for small speed commands than for large ones."),
        "turn_curve": Parameter("", 0, -0.4, 0.6, "The same, for the turn."),
        "turn_drag": Parameter("", 0, -0.1, 0.8, "The share of its speed that the sharpest turn takes."),
    }
    late_turn = {
        "turn_delay": Parameter("s", 0, -0.5, 0.5, "How much later than the speed the turn arrives."),
    }
    spin = float(drive.motion_scale[2])
    capped_turn = {
        "top_yaw_rate": Parameter("rad/s", 1.5 * spin, 0.1 * spin, 3 * spin,
            "It turns no faster than this, whatever the wheels do.", ("low",)),
    }
    # fmt: on

    def optional(name: str, starts: Array, **others: Array) -> Extension:
        """Make one of a parameter that every robot has, and that a log which never shows it fits to noise."""
        return Extension({name: shared[name]}, _grid(**{name: starts}, **others))

    rates = speed * _RATES
    lags = (0.02, 0.1, 0.3)
    return [
        *([_tyres(drive.spec.wheelbase)] if drive.steered_wheels else []),
        optional("max_acceleration", rates, speed_lag=lags),
        optional("max_turn_change", turn * _RATES, turn_lag=lags),
        *([] if drive.understeers else [optional("understeer", [0])]),
        Extension(reversing, _grid(reverse_gain=(0.5, 0.75, 1), reverse_pause=(0.02, 0.15, 0.3, 0.6))),
        Extension(braking, _grid(max_braking=rates, max_acceleration=rates, speed_lag=lags)),
        *([_side_loops(speed, drive.spec.half_track)] if drive.has_two_sides else []),
        _s_curve("speed", speed, "m/s²"),
        _s_curve("turn", turn, unit),
        _second_order("speed"),
        _second_order("turn"),
        _integral("speed", speed, "m/s"),
        _integral("turn", turn, drive.channels[-1].unit),
        _ramp("speed", speed, "m/s²", "max_acceleration"),
        _ramp("turn", turn, unit, "max_turn_change"),
        Extension(capped_turn, _grid(top_yaw_rate=spin * np.array([0.3, 0.5, 0.7, 0.9, 1.1]))),
        Extension(curves, [{}]),
        Extension(late_turn, _grid(turn_delay=(-0.12, -0.04, 0.04, 0.12, 0.25))),
    ]


def _second_order(part: str) -> Extension:
    """Declare an inertia for the speed or the turn, with which it overshoots."""
    meaning = (
        f"With over half its lag, the {part} overshoots, and swings with a period of about 6 times this."
    )
    starts = [
        {f"{part}_inertia": 1 / frequency, f"{part}_lag": 2 * damping / frequency}
        for frequency, damping in itertools.product((1.5, 2.5, 4, 6, 10), (0.25, 0.5, 0.9))
    ]
    # Without it, a fit takes the slow start of a swing for delay.
    sooner = [start | {"delay": 0.06} for start in starts]
    return Extension(
        {f"{part}_inertia": Parameter("s", 0.02, 0.002, 1.5, meaning, ("high",))}, starts + sooner
    )


def _integral(part: str, limit: float, unit: str) -> Extension:
    """Declare a PI loop on the speed or the turn."""
    # fmt: off
    parameters = {
        f"{part}_integral": Parameter("1/s", 0.05, 0.05, 5,
            f"How fast a PI loop makes up for a {part} that has fallen behind, and so overshoots."),
        f"{part}_windup": Parameter(unit, 2 * limit, 0.02 * limit, 3 * limit,
            f"The most that this adds to the {part} asked for."),
    }
    # fmt: on
    tried = {f"{part}_integral": (0.3, 0.7, 1.5), f"{part}_windup": (0.2 * limit, 2 * limit)}
    return Extension(parameters, _grid(**tried))


def _ramp(part: str, limit: float, unit: str, motors_limit: str) -> Extension:
    """Declare the firmware's limits on how fast the speed or the turn grows and falls."""

    def rate(way: str) -> Parameter:
        meaning = f"How fast the firmware lets the {part} {way}."
        return Parameter(unit, 4 * limit, 0.05 * limit, 40 * limit, meaning, ("low",))

    rates = limit * _RATES
    tried = {
        f"{part}_ramp_up": rates,
        f"{part}_ramp_down": rates,
        f"{part}_lag": (0.03, 0.2),
        motors_limit: [10 * limit],
    }
    return Extension({f"{part}_ramp_up": rate("grow"), f"{part}_ramp_down": rate("fall")}, _grid(**tried))


def _s_curve(part: str, limit: float, unit: str) -> Extension:
    """Declare the firmware's limit on the jerk of the speed or the turn."""
    per_second = unit.replace("²", "³") if "²" in unit else f"{unit}²"
    # fmt: off
    parameters = {
        f"{part}_jerk": Parameter(per_second, 20 * limit, 0.2 * limit, 20 * limit,
            f"How fast the firmware lets the {part}'s rate of change grow or fall."),
        f"{part}_curve_rate": Parameter(unit, 8 * limit, 0.2 * limit, 8 * limit,
            "The most that this rate may be."),
        f"{part}_curve_lag": Parameter("s", 0.05, 0.03, 0.8, "The lag with which it closes a small gap."),
        f"{part}_foresight": Parameter("", 1, 0.4, 5, "At 1 it eases off in time. Over 1, it overshoots."),
    }
    # fmt: on
    tried = {
        f"{part}_jerk": limit * np.array([1, 1.6, 2.5, 4, 6.5]),
        f"{part}_curve_rate": limit * np.array([0.7, 1.2, 2]),
        f"{part}_curve_lag": (0.15,),
        f"{part}_foresight": (0.9, 1.5),
        f"{part}_lag": (0.03, 0.15),
    }
    # Without it, a fit takes the slow start of a curve for delay.
    starts = _grid(**tried) + _grid(**tried, delay=(0.08,))
    return Extension(parameters, starts, replaces=_sluggishness_of(part))


def _side_loops(speed: float, arm: float) -> Extension:
    """Declare a PI loop for each side of a base that steers by its wheels' speeds."""
    # fmt: off
    parameters = {
        "side_lag": Parameter("s", 0.05, 0.03, 1, "The lag of the loop that each side has for its speed."),
        "side_acceleration": Parameter("m/s²", 6 * speed, 0.1 * speed, 6 * speed,
            "How fast a side can change its speed."),
        "side_integral": Parameter("1/s", 0, 0, 6,
            "How fast that loop makes up for a side that has fallen behind, and so overshoots."),
        "side_windup": Parameter("m/s", 2 * speed, 0.02 * speed, 3 * speed,
            "The most that this adds to the speed asked for."),
        "side_arm": Parameter("m", arm, arm / 3, 4 * arm, "A side's speed, for 1 rad/s of turning."),
    }
    # fmt: on
    tried = _grid(
        side_lag=(0.1, 0.25),
        side_acceleration=speed * np.array([0.5, 1, 2]),
        side_integral=(0.1, 1, 2.5),
        side_arm=(1.3 * arm,),
        delay=(0.05, 0.15),
        speed_lag=(0.03,),
        turn_lag=(0.03,),
    )
    return Extension(parameters, tried, replaces=_sluggishness_of("speed") + _sluggishness_of("turn"))


def _tyres(wheelbase: float) -> Extension:
    """Declare a car's tyres, which slip."""

    def stiffness(axle: str) -> Parameter:
        meaning = f"The cornering that a car on {axle} tyres alone would get for each radian of their slip."
        return Parameter("m/s²", 60, 5, 400, meaning, ("low",))

    # fmt: off
    parameters = {
        "front_stiffness": stiffness("front"),
        "rear_stiffness": stiffness("rear"),
        "rear_grip": Parameter("", 1, 0.5, 2,
            "The rear tyres' grip, over the front's. Under 1, it spins at the limit."),
        "load_transfer": Parameter("", 0.2, 0, 0.6,
            "The share of its weight that braking at 1 g moves onto the front tyres."),
        "traction_share": Parameter("", 0.5, 0, 1,
            "How far speeding up and braking use the same grip as cornering."),
        "scrub": Parameter("", 1, 0, 6, "How much a sideways slide slows it. At 1, it keeps its speed."),
    }
    # fmt: on
    starts = [
        start | {"front_stiffness": each, "rear_stiffness": balance * each, "turn_arm": 0.4 * wheelbase}
        for start in _grid(grip=(4, 7, 11), turn_lag=(0.03, 0.12), delay=(0.02, 0.08, 0.2))
        for each, balance in itertools.product((25, 50, 100), (1, 1.5))
    ]
    return Extension(parameters, starts, replaces=IDLE_WITH_TYRES)


def _sluggishness_of(part: str) -> tuple[str, ...]:
    """The other extensions' parameters, with which a fit mimics a controller that it lacks."""
    limits = ("max_acceleration", "max_braking") if part == "speed" else ("max_turn_change",)
    return *limits, *(f"{part}_{name}" for name in ("inertia", "integral", "windup", "ramp_up", "ramp_down"))


def _grid(**choices: Array) -> list[Values]:
    """List every combination of the `choices`."""
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]
