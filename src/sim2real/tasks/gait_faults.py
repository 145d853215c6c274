"""What makes a gait no good, though the robot stays up."""

from collections.abc import Mapping

from sim2real.jointed.tremor import TREMBLING
from sim2real.tasks.gait import Gait

_LITTLE_BETTER = 0.75  # of the error of standing still
_LEAST_SPEED = 0.01  # m/s that must be asked for
_LEAST_YAW_RATE = 0.05  # rad/s
_LEAST_LIFT = 0.35  # of `task.foot_lift`
_LEAST_STEPS = 0.4  # of `task.cadence`


def faults_of(gait: Gait, measures: Mapping[str, float]) -> list[str]:
    """A sentence for each, from a `GaitMeter`'s measures."""
    speed = measures["gait/speed_asked"]
    yaw_rate = measures["gait/yaw_rate_asked"]
    is_asked_to_go = speed > _LEAST_SPEED
    is_asked_to_turn = yaw_rate > _LEAST_YAW_RATE
    found = [
        _shuffles(gait, measures) if gait.cadence and (is_asked_to_go or is_asked_to_turn) else "",
        _trembles(measures["gait/tremor"]),
        _stays("speed", "m/s", measures["speed_error"], speed) if is_asked_to_go else "",
        _stays("yaw rate", "rad/s", measures["yaw_rate_error"], yaw_rate) if is_asked_to_turn else "",
    ]
    return [sentence for sentence in found if sentence]


def _shuffles(gait: Gait, measures: Mapping[str, float]) -> str:
    lift = measures["gait/foot_lift"]
    steps = measures["gait/steps_a_second"]
    if lift >= _LEAST_LIFT * gait.lift and steps >= _LEAST_STEPS * gait.cadence:
        return ""
    return (
        f"The policy shuffles: each foot leaves the floor {steps:.1f} times a second, by {1000 * lift:.0f} "
        f"mm, where its gait asks for {gait.cadence:.1f} and {1000 * gait.lift:.0f}. Raise train.steps; or "
        "if its servos are too slow for that, lower task.cadence."
    )


def _trembles(tremor: float) -> str:
    if tremor <= TREMBLING:
        return ""
    return (
        f"The policy trembles: its joints shake at {tremor:.1f} rad/s (RMS, above 10 Hz), which heats and "
        "wears them. Train it on a grounding, with task.smoothness set; or raise robot.damping."
    )


def _stays(what: str, unit: str, error: float, asked: float) -> str:
    if error < _LITTLE_BETTER * asked:
        return ""
    return (
        f"The policy tracks its {what} little better than standing still would, or worse: it is off by "
        f"{error:.2f} {unit}, against {asked:.2f}. Raise train.steps, or lower task.max_twist."
    )
