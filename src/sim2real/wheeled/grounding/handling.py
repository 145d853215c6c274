"""What a car's logs and its fit allow its guard to count on: a little more than it was seen to do."""

import math

import numpy as np

from sim2real.logs.recording import Recording
from sim2real.safety.settings import Handling
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.tyres import has_tyres

GROWTH = 1.35
"""Tyres give warning well before they let go. So a log that reaches 74% of their limit shows where it is."""

_SPAN = 0.2  # seconds over which velocities are taken, and their changes
_STRIDE = 0.05
_SUSTAINED = 0.6  # seconds in all, so that a spin or a crash does not count
_USUAL = Handling()


def reached_in(recordings: list[Recording]) -> dict[str, float]:
    """The greatest `speed` (m/s), `cornering` and `braking` (m/s²) that some logs sustain."""
    places = []
    for recording in recordings:
        starts = recording.window_starts(_STRIDE, 2 * _SPAN, _STRIDE)
        places.append(recording.states["poses"].at(starts[:, None] + _SPAN * np.arange(3))[..., :2] @ (1, 1j))
    earlier, later = np.diff(np.vstack(places), axis=1).T / _SPAN
    velocity = (earlier + later) / 2
    acceleration = (later - earlier) / _SPAN * np.exp(-1j * np.angle(velocity))
    samples = {"speed": abs(velocity), "cornering": abs(acceleration.imag), "braking": -acceleration.real}
    rank = min(round(_SUSTAINED / _STRIDE), len(velocity))
    return {name: max(0.0, float(np.sort(each)[-rank])) for name, each in samples.items()}


def handling_of(fit: EnsembleFit, sharpest_steering: float, wheelbase: float, is_doubtful: bool) -> Handling:
    """Give what the guard may count on. A doubtful fit may make it more careful, and never less."""
    found = fit.described
    reached = fit.reached or {}
    has_slip = has_tyres(found)

    def allowed(name: str, usual: float, fitted: float = math.inf) -> float:
        return min(fitted, usual if is_doubtful else max(usual, GROWTH * reached.get(name, 0.0)))

    top_speed = allowed("speed", _USUAL.top_speed)
    grip = found["grip"] * min(1.0, found.get("rear_grip", 1.0))
    motor = found.get("max_braking", found["max_acceleration"])
    traction = found["grip"] / max(found.get("traction_share", 1.0), 0.01)
    delay = found["delay"] + found.get("jitter", 0) + max(0.0, found.get("turn_delay", 0))
    limits = {
        "top_speed": top_speed,
        "cornering": allowed("cornering", _USUAL.cornering, grip),
        "braking": allowed("braking", _USUAL.braking, min(motor, traction)),
    }
    if is_doubtful:
        return Handling(**limits, delay=max(delay, _USUAL.delay))
    return Handling(
        **limits,
        curvature=math.tan(min(found["turn_gain"] * sharpest_steering, 1.0)) / wheelbase,
        delay=delay,
        speed_lag=max(found["speed_lag"], 2 * found.get("speed_inertia", 0)),
        turn_lag=found["turn_lag"],
        stiffness=min(found["front_stiffness"], found["rear_stiffness"]) if has_slip else _USUAL.stiffness,
        load_transfer=max(found.get("load_transfer", 0.0), 0.05),
        speed_gain=found["gain"],
        steering_gain=found["turn_gain"] / _widening(found, top_speed / 2, wheelbase),
        steering_bias=found["steering_bias"],
    )


def _widening(found: dict[str, float], speed: float, wheelbase: float) -> float:
    """How much wider than its steering says a car turns at that speed."""
    understeer = found.get("understeer", 0.0)
    if has_tyres(found):
        understeer = (1 / found["front_stiffness"] - 1 / found["rear_stiffness"]) / wheelbase
    return 1 + max(0.0, understeer) * speed**2
