"""From recordings to a grounding: the actuators from those in the air, and the rest from any on its feet."""

import numpy as np

from sim2real.core.errors import InputError
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.settings import GroundingSettings
from sim2real.grounding.uncertainty import Z_90
from sim2real.jointed.grounding import procedure
from sim2real.jointed.grounding.coverage import Coverage
from sim2real.jointed.grounding.fitting import ActuatorFit, fit_of
from sim2real.jointed.grounding.noise import white_noise
from sim2real.jointed.legged import standing
from sim2real.jointed.legged.logs import hung_and_walking, with_trunks_imu
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.parameters import STANDING, UNLIMITED, Values, nominal
from sim2real.jointed.rotations import up_in
from sim2real.jointed.settings import SimSettings
from sim2real.logs.recording import Recording

USUAL_NOISE = {"position_noise": 0.0, "tilt_noise": 0.02, "gyro_noise": 0.1}
"""For a sensor that no log has shown."""

_LEAST_STD = 0.15  # of the prior's. Two engines' contacts differ by about this much
_BIPEDS_LEAST_STD = 0.5
_LEAST_OF_RATED = 0.6


def ground(
    recordings: list[Recording], rig: LeggedRig, sim: SimSettings, settings: GroundingSettings, seed: int
) -> Grounding:
    """Ground the joints on the runs in which the robot hangs, and then the trunk on any walks."""
    recordings = [with_trunks_imu(run, rig) for run in recordings]
    hung, walks = hung_and_walking(recordings, rig)
    if not hung:
        raise InputError(
            "in every log the robot is on its feet for a time. Add one in which it only hangs in the air"
        )
    grounding = procedure.ground(hung, rig.hung, sim, settings, seed)
    fit = fit_of(grounding)
    if not fit:
        return grounding
    generator = np.random.default_rng(seed)
    if settings.method == "randomize":
        members = [_randomised(rig, settings.spread, generator) for _ in range(procedure.DRAWS)]
        return grounding.with_forward(fit.model_copy(update={"members": members}))
    grounding = grounding.with_forward(with_unmet_limits(fit, rig, generator))
    return on_its_feet(grounding, hung, walks, rig, sim)


def with_unmet_limits(fit: ActuatorFit, rig: LeggedRig, generator: np.random.Generator) -> ActuatorFit:
    """`fit` with doubt about each torque limit that its log did not meet, as a leg in the air seldom does.

    A drive limits its current, so a weak motor's limit is as much lower as its gains. A model's figure is
    also a peak that a warm motor on a sagging battery does not reach, so the members have less.
    """
    rated = nominal(rig)["max_effort"]
    is_unmet = (fit.values["max_effort"] == rated) & (rated < UNLIMITED)

    def limited(values: Values, share: float) -> Values:
        limit = share * fit.strength(values).clip(max=1) * rated
        return values | {"max_effort": np.where(is_unmet, limit, values["max_effort"])}

    shares = generator.permutation(np.linspace(_LEAST_OF_RATED, 1, len(fit.members)))
    members = list(map(limited, fit.members, shares))
    return fit.model_copy(update={"values": limited(fit.values, 1), "members": members})


def on_its_feet(
    grounding: Grounding, hung: list[Recording], walks: list[Recording], rig: LeggedRig, sim: SimSettings
) -> Grounding:
    """A grounding of the `hung` runs' actuators, with their IMU, and with the trunk from any `walks`."""
    fit = fit_of(grounding)
    assert fit
    changes = {
        "forward": with_trunk(fit, walks, rig, sim) if walks else fit,
        "coverage": np.array(Coverage.of([*hung, *walks])),
        "sensors": grounding.sensors | _imu_noise(hung),
    }
    return grounding.model_copy(update=changes)


def with_trunk(fit: ActuatorFit, walks: list[Recording], rig: LeggedRig, sim: SimSettings) -> ActuatorFit:
    """`fit` with the trunk, the floor and the servos' losses under load fitted to the `walks`."""
    fit = (fit.in_the_air or fit).model_copy(update={"unsure": fit.unsure})
    replayer = standing.StandingReplayer(rig, sim.model_copy(update={"backend": "mujoco"}), walks)
    found = standing.fit(replayer, fit.for_gains_of(rig)[0])
    generator = np.random.default_rng(0)

    def loaded(values: Values, deviations: float) -> Values:
        added = {name: np.asarray(mean + deviations * std) for name, (mean, std) in found.under_load.items()}
        return standing.with_load(values, added, rig)

    ends = {name: [loaded(fit.values, reach)[name] for reach in (-Z_90, Z_90)] for name in found.under_load}
    changes = {
        "values": loaded(fit.values, 0),
        "members": [loaded(member, generator.standard_normal()) for member in fit.members],
        "intervals": fit.intervals | {name: np.array(each) for name, each in ends.items()},
        "unshown": fit.unshown | {name: np.zeros(len(rig.channels), bool) for name in found.under_load},
        "standing": found.standing,
        "under_load": tuple(found.under_load),
        "in_the_air": fit,
        "standing_errors": found.errors,
    }
    return fit.model_copy(update=changes)


def trunks(rig: LeggedRig, grounding: Grounding | None, count: int) -> Values:
    """Each of `STANDING` for `count` robots, drawn evenly with the standard deviations that the logs leave.

    One robot alone gets the estimates themselves. So does every floor, since the simulator varies that.
    """
    fit = fit_of(grounding)
    if not fit:
        return {name: np.full(count, row.neutral) for name, row in STANDING.items()}
    generator = np.random.default_rng(0)
    least_share = _BIPEDS_LEAST_STD if rig.is_biped else _LEAST_STD
    drawn = {}
    for name, prior in standing.priors(rig).items():
        mean, std = fit.standing.get(name, (prior.mean, prior.std))
        std = np.maximum(std, least_share * prior.std)
        if count == 1 or name == "floor_friction":
            std = 0.0
        drawn[name] = mean + std * np.sqrt(3) * generator.uniform(-1, 1, count)
    return drawn


def _imu_noise(hung: list[Recording]) -> dict[str, float]:
    readings = [run.states["imu"].values for run in hung if "imu" in run.states]
    if not readings:
        return {}
    return {
        "tilt_noise": white_noise([up_in(rows[:, :4])[:, :2] for rows in readings]),
        "gyro_noise": white_noise([rows[:, 4:] for rows in readings]),
    }


def _randomised(rig: LeggedRig, spread: float, generator: np.random.Generator) -> Values:
    """One robot from ranges such as people use for legs, whose gains they set themselves.

    `spread` scales each range.
    """
    values = nominal(rig)

    def between(low: float, high: float) -> np.ndarray:
        return spread * generator.uniform(low, high, len(rig.channels))

    strength = max(0.1, 1 + spread * generator.uniform(-0.2, 0.2))
    return values | {
        "delay": np.full(len(rig.channels), spread * generator.uniform(0, 0.04)),
        "stiffness": values["stiffness"] * strength * (1 + between(-0.1, 0.1)),
        "damping": values["damping"] * strength * (1 + between(-0.1, 0.1)),
        "armature": values["armature"] + np.median(rig.tree.inertias) * between(0, 1),
        "viscous": values["viscous"] + values["damping"] * between(0, 0.3),
        "friction": values["friction"] + values["stiffness"] * between(0, 0.025),
        "mass": 1 + between(-0.1, 0.1),
    }
