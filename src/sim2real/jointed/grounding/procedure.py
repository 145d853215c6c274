"""From recordings to a grounding."""

from collections.abc import Iterator

import numpy as np

from sim2real.core.arrays import take
from sim2real.core.errors import InputError
from sim2real.grounding.grounding import Grounding, Validation
from sim2real.grounding.settings import GroundingSettings
from sim2real.jointed.grounding import findings, priors
from sim2real.jointed.grounding.coverage import Coverage
from sim2real.jointed.grounding.export import exportable
from sim2real.jointed.grounding.fitting import ActuatorFit, Fitter
from sim2real.jointed.grounding.windows import Replayer, Windows, joint_error
from sim2real.jointed.logs.checks import check_follows
from sim2real.jointed.parameters import Values, nominal
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings
from sim2real.logs.recording import Recording

METHODS = ("ensemble", "physical", "randomize", "none")

_WORK = 120_000  # joints times steps, in the windows that are fitted to
_FEWEST, _SHOWN = 6, 6  # windows
_DRAWS = 256  # of a randomisation


def ground(
    recordings: list[Recording], rig: JointRig, sim: SimSettings, settings: GroundingSettings, seed: int
) -> Grounding:
    """The fit is always made in MuJoCo, which is the faster."""
    if settings.method not in METHODS:
        raise InputError(f"for joints, grounding.method is one of {', '.join(METHODS)}")
    check_follows(recordings, rig)
    replayer = Replayer(rig, sim.model_copy(update={"backend": "mujoco"}), recordings)
    generator = np.random.default_rng(seed)
    most = max(48, round(_WORK * replayer.step / max(5, len(rig.tree.bodies))))
    windows = replayer.cut(most=4 * most)
    training, held_out = _split(windows, settings.held_out)
    validated, fit = nominal(rig), None
    if settings.method == "randomize":
        fit = ActuatorFit(values=validated, members=list(_randomised(rig, validated, generator)))
    elif settings.method != "none":
        fitter = Fitter(replayer, training.at_most(most))
        members = settings.members * (settings.method == "ensemble")
        validated = fitter.with_learned_part(held_out) if members else fitter.physical
        final = fitter.final(validated, windows.at_most(most))
        fit = ActuatorFit(
            values=final.values,
            members=final.resampled(members, generator),
            gains=priors.given_gains(rig),
            deviations=final.deviations(),
            unexplained=_unexplained(replayer.errors([validated], held_out)[0], held_out),
        )
    noise = white_noise([run.states["joints"].values / rig.radian for run in recordings])
    return Grounding(
        method=settings.method,
        fitted_for=motion_keys(rig),
        forward=fit,
        inverses={},
        coverage=np.array(Coverage.of(recordings)),
        validation=_validation(replayer, validated, held_out),
        warnings=list(findings.doubts(fit, rig)) if fit and fit.deviations else [],
        sensors={"position_noise": noise} if fit and fit.deviations else {},
    )


def motion_keys(rig: JointRig) -> dict[str, object]:
    """Gains are not among them."""
    return {
        "robot.joints": list(rig.tree.names),
        "robot.control": rig.spec.control,
        "robot.model": rig.digest,
    }


def _split(windows: Windows, share: float) -> tuple[Windows, Windows]:
    """By where in its run each ends and begins. In runs too short for that, the last runs are held out."""
    begins, ends = windows.shares.T
    is_training, is_held_out = ends <= 1 - share, begins >= 1 - share
    if is_held_out.mean() < share / 4:
        is_held_out = np.arange(len(ends)) >= (1 - share) * len(ends)
        is_training = ~is_held_out
    if is_training.sum() < _FEWEST:
        raise InputError("the log is too short to fit and to validate on; record a minute")
    return take(windows, is_training), take(windows, is_held_out)


def _validation(replayer: Replayer, values: Values, held_out: Windows) -> Validation:
    ungrounded, grounded, exported = replayer.errors(
        [nominal(replayer.rig), values, exportable(values)], held_out
    )
    liveliest = np.sort(np.argsort(-held_out.positions.std(axis=1).sum(axis=1))[: 2 * _SHOWN : 2])
    paths = {"real": 0 * grounded, "ungrounded": ungrounded, "grounded": grounded}
    return {
        "ungrounded": {"joint_error": joint_error(ungrounded)},
        "grounded": {"joint_error": joint_error(grounded)},
        "exported": {"joint_error": joint_error(exported)},
        "paths": {name: (held_out.positions + errors)[liveliest] for name, errors in paths.items()},
    }


def _unexplained(errors: np.ndarray, windows: Windows) -> float:
    return float(abs(errors).mean() / max(abs(windows.positions - windows.starts[:, None]).mean(), 1e-6))


def white_noise(samples: list[np.ndarray]) -> float:
    """From fourth differences, of which smooth motion has next to none, and white noise √70 times its own."""
    differences = np.vstack([np.diff(each, 4, axis=0) for each in samples])
    return float(np.median(np.quantile(abs(differences), 0.68, axis=0)) / np.sqrt(70))


def _randomised(rig: JointRig, values: Values, generator: np.random.Generator) -> Iterator[Values]:
    """Ranges such as people use when they have measured nothing."""

    def between(low: float, high: float) -> np.ndarray:
        return generator.uniform(low, high, len(rig.channels))

    is_servo = rig.spec.control == "position"
    friction = (
        0.03 * rig.radian * values["stiffness"] if is_servo else 0.02 * values["max_effort"].clip(max=20)
    )
    for _ in range(_DRAWS):
        drawn = {
            name: values[name] * 2 ** between(-1, 1)
            for name in ("stiffness", "damping", "armature", "viscous", "inertia")
        }
        yield values | drawn | {
            "delay": between(1, 1) * generator.uniform(0, 0.1 if is_servo else 0.03),
            "friction": values["friction"] * between(0.5, 1.5) + friction * between(0, 1),
            "mass": between(0.8, 1.2),
        }  # fmt: skip
