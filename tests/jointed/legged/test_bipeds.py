"""Two legs: soles, a stance, a gait that follows from size, and how it starts and stops."""

from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from bipeds import Biped, on_a_driver
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import sim2real
from sim2real.config import PRESETS
from sim2real.core.arrays import Arrays
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.grounding.fitting import ActuatorFit
from sim2real.jointed.legged import grounding as legs
from sim2real.jointed.legged import odometry, standing
from sim2real.jointed.legged.logs import hung_and_walking
from sim2real.jointed.legged.rig import ORIENTATION, SPIN, VELOCITY
from sim2real.jointed.legged.simulator import LeggedSimulator
from sim2real.jointed.parameters import nominal, stacked
from sim2real.jointed.tremor import Tremor
from sim2real.logs.recording import Recording
from sim2real.pipeline.deployment import deploy
from sim2real.pipeline.reporting import report
from sim2real.tasks.gait_faults import faults_of

from legs import SMALL

BIPED = embodiment_of(sim2real.load_config("biped"))
RIG = BIPED.rig
TOLD_TO_STAND = Path(__file__).parents[2] / "inputs" / "biped_told_to_stand_falls" / "robot.yaml"
KNEES_BENT = 0.04 + 0.18 * np.cos(0.6) + 0.027


def biped(folder, old="", new="", **overrides):
    (folder / "other.xml").write_text((PRESETS / "biped.xml").read_text().replace(old, new))
    return embodiment_of(sim2real.load_config("biped", {"robot.model": folder / "other.xml"} | overrides))


@pytest.fixture(scope="module")
def stander(tmp_path_factory):
    sim2real.train(sim2real.load_config("biped", SMALL), folder := tmp_path_factory.mktemp("stander"))
    return folder


@pytest.mark.parametrize("seed", range(3))
def test_a_sole_that_is_not_quite_level_stands(seed):
    env = sim2real.make(TOLD_TO_STAND)
    env.reset(seed=seed)
    assert not any(env.step(np.zeros(6, np.float32))[2] for _ in range(200))


def test_a_boxs_sole_is_its_four_lowest_corners():
    (corners,) = RIG.contact_points(RIG.home_positions[None])
    left = corners[corners[:, 1] > 0]
    assert_allclose(
        left[:, :2], [[0.055, 0.077], [0.055, 0.033], [-0.045, 0.077], [-0.045, 0.033]], atol=1e-6
    )
    assert RIG.height == pytest.approx(KNEES_BENT + 0.11 / 3, abs=1e-6)  # from the mean of its hips and neck


def test_a_tilted_sole_is_as_high_as_its_lowest_corner():
    w = np.roll(Rotation.from_euler("y", 0.1).as_quat(), 1)
    (height,) = RIG.heights(RIG.home_positions[None], w[None])
    assert height == pytest.approx(RIG.height * np.cos(0.1) + 0.055 * np.sin(0.1), abs=1e-6)


@pytest.mark.parametrize(
    ("shape", "has_soles"),
    [('type="sphere" size="0.02"', False), ('type="capsule" size="0.01 0.04" euler="0 1.5708 0"', True)],
)
def test_a_ball_is_no_sole_and_a_capsule_that_lies_down_is(tmp_path, shape, has_soles):
    rig = biped(tmp_path, 'type="box" size="0.05 0.022 0.005"', shape).rig
    assert (rig.has_soles, rig.can_stand) == (has_soles, has_soles)


def test_the_stance_is_the_keyframes_unless_the_config_gives_one():
    def home(**robot):
        return embodiment_of(sim2real.load_config("biped", {"robot": robot})).rig.home_positions

    assert home()[:5] == pytest.approx([0, 0, -0.6, 1.2, -0.6])
    assert home(home={"left_knee": 1.1})[2:4] == pytest.approx([-0.6, 1.1])
    assert home(stance=[0, 0, -0.4, 0.8, -0.4])[2:4] == pytest.approx([-0.4, 0.8])
    assert home(signs={"left_knee": -1}, zeros={"left_knee": 0.2})[3] == pytest.approx(-1.0)
    with pytest.raises(sim2real.InputError, match="no 'sit'; it has: stand"):
        home(keyframe="sit")


def test_it_cannot_stand_with_soft_ankles_or_its_weight_beyond_its_toes(tmp_path):
    assert RIG.can_stand
    assert not biped(tmp_path, 'kp="15"', 'kp="2"').rig.can_stand
    assert not biped(tmp_path, 'pos="0 0 0.05" mass="1.05"', 'pos="0.12 0 0.05" mass="1.05"').rig.can_stand


def test_a_head_is_held_and_the_policy_neither_sees_nor_moves_it():
    with closing(BIPED.sim_env("mujoco", 1, None)) as env:
        env.reset(0)
        for _ in range(5):
            env.step(np.ones((1, 10), np.float32))
        assert env.state.commands[0, -1] == 0
        assert abs(env.state.commands[0, 0]) > 0.2
        assert env.observer.symmetry()
    nodding = embodiment_of(sim2real.load_config("biped", {"task.held": []}))
    assert nodding.spaces().observation_size - BIPED.spaces().observation_size == 2 * 3 + 3


def test_a_gait_follows_from_the_robots_size(tmp_path):
    tall = biped(tmp_path, "-0.09", "-0.36")
    ratio = tall.rig.height / RIG.height
    small, large = BIPED.task.gait, tall.task.gait
    assert ratio > 2.5
    assert (large.lift / small.lift, large.cadence / small.cadence) == pytest.approx((ratio, ratio**-0.5))
    assert large.max_twist[0] / small.max_twist[0] == pytest.approx(ratio**0.5, rel=0.03)


def test_its_stride_keeps_the_soles_level_and_stands_still_at_no_twist():
    stride = BIPED.task.stride
    phases = np.linspace(0, 1, 20)
    assert np.ptp(stride.offsets(phases, np.zeros((20, 3))), axis=0).max() == 0
    offsets = stride.offsets(phases, np.tile([0.1, 0, 0], (20, 1)))
    without_bearing = stride._replace(bearing=0 * stride.bearing).offsets(
        phases, np.tile([0.1, 0, 0], (20, 1))
    )
    assert abs(without_bearing[:, 2:5].sum(axis=1)).max() < 1e-3  # hip, knee and ankle
    assert np.ptp(offsets[:, 3]) > 0.4


def test_its_errors_are_those_of_its_mean_twist_over_a_stride():
    task = type(BIPED.task)(BIPED.config.task, RIG, 1, Arrays())
    state = RIG.blank_state(1, task.arrays)
    for step in range(2 * task.gait.window):
        state.trunk[VELOCITY] = [0.05, 0.3 * np.sin(2 * np.pi * step / task.gait.window), 0]
        task.before_scoring(state, state)
    assert task.counts(state, state)["speed"] == pytest.approx([0.05**2], abs=1e-7)


def test_odometry_follows_a_trunk_that_rocks_on_its_toes():
    pose = RIG.home_positions[None]
    turn = Rotation.from_euler("y", 0.3)
    trunk = odometry.root_state(RIG, pose, 0 * pose, np.append(np.roll(turn.as_quat(), 1), [0, 1, 0])[None])
    from_the_toes = turn.apply([-0.055, 0, RIG.height])
    assert_allclose(trunk[VELOCITY][0], np.cross([0, 1, 0], from_the_toes), atol=1e-3)


# Faults of a gait

SOUND = {"speed_error": 0.03, "yaw_rate_error": 0.1} | {
    f"gait/{name}": value
    for name, value in [
        *[("speed_asked", 0.1), ("yaw_rate_asked", 0.5)],
        *[("foot_lift", 0.03), ("steps_a_second", 1.7), ("tremor", 0.2)],
    ]
}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"gait/foot_lift": 0.006}, "shuffles"),
        ({"gait/steps_a_second": 0.2}, "shuffles"),
        ({"gait/tremor": 2.0}, "trembles"),
        ({"speed_error": 0.09}, "its speed little better than standing still"),
        ({"yaw_rate_error": 0.6}, "its yaw rate little better"),
    ],
)
def test_each_fault_of_a_gait_is_named(change, words):
    assert not faults_of(BIPED.task.gait, SOUND)
    (sentence,) = faults_of(BIPED.task.gait, SOUND | change)
    assert words in sentence


def test_a_robot_that_is_asked_to_stand_is_not_faulted_for_it():
    still = dict.fromkeys(SOUND, 0.0) | {"speed_error": 0.001}
    assert not faults_of(BIPED.task.gait, still)


@pytest.mark.parametrize(("hertz", "share"), [(2, 0), (18, 1)])
def test_tremor_is_what_is_quicker_than_a_gait(hertz, share):
    tremor = Tremor(0.02, (1, 1))
    powers = [tremor.power(np.sin([[2 * np.pi * hertz * 0.02 * step]])) for step in range(300)]
    assert 2 * np.mean(powers[50:]) == pytest.approx(share, abs=0.01)


def test_a_policy_that_goes_nowhere_is_called_so_by_train_evaluate_and_the_report(tmp_path):
    config = sim2real.load_config("biped", SMALL | {"task.action": "target", "task.steps": 100})
    for warnings in (
        sim2real.train(config, tmp_path)["warnings"],
        sim2real.evaluate(tmp_path, "real", 2)["warnings"],
        [Path(report([tmp_path])["file"]).read_text()],
    ):
        assert "The policy shuffles" in " ".join(warnings)
        assert "little better than standing still" in " ".join(warnings)


# Starting and stopping


def test_it_is_never_let_go_soft_and_is_left_standing(stander, tmp_path):
    real = on_a_driver(BIPED.config, tmp_path).real.model_dump(exclude_unset=True)
    deploy(stander, 2, {"real": real}, force=True)
    robot = Biped.last
    assert not robot.was_damped
    assert_allclose(robot.diary[-1], RIG.home_positions, atol=1e-6)
    assert abs(np.diff(robot.diary, axis=0)).max() < 0.1
    robot.advance(2)
    assert robot.tilt < 0.1


@pytest.mark.parametrize("fault", ["e_stop", "fall"])
def test_a_fault_or_a_fall_turns_it_soft(tmp_path, fault):
    with closing(embodiment_of(on_a_driver(BIPED.config, tmp_path)).real_robot()) as robot:
        robot.start()
        Biped.last.e_stop = fault == "e_stop"
        on_its_heels = RIG.home_positions + 0.6 * np.char.endswith(RIG.tree.names, "ankle")
        with suppress(sim2real.SafetyStop):
            for _ in range(150):
                robot.step(on_its_heels[None])
    assert Biped.last.diary[-1] == "damp"


def test_test_signals_are_refused_on_its_feet(tmp_path):
    with pytest.raises(sim2real.SafetyStop, match="on its feet"):
        sim2real.record(on_a_driver(BIPED.config, tmp_path), tmp_path / "log", 5)
    assert not Biped.last.was_damped


# Grounding on its feet


def walk_of(values, seconds=14):
    """It squats and sways, which needs no policy to keep it up."""
    noise = dict.fromkeys(("position_noise", "tilt_noise", "gyro_noise"), 0.0)
    sim = BIPED.config.sim.model_copy(update={"push": 0, "bumps": 0, "floors": 1})
    robot = LeggedSimulator(RIG.unguarded(0.01), stacked([values], np.zeros(1, int)), sim, noise)
    state = robot.start()
    squat, sway = (
        RIG.with_feet_moved(np.array(way), RIG.home_positions) - RIG.home_positions
        for way in ([0, 0, 0.025], [0, 0.015, 0])
    )
    rows = []
    for time in np.arange(0, seconds, 0.01):
        command = RIG.home_positions[None] + squat * np.sin(5 * time) + sway * np.sin(3 * time)
        imu = np.hstack([state.trunk[ORIENTATION], state.trunk[SPIN]])
        rows.append([np.append(time, each) for each in (command, state.positions, imu)])
        state = robot.step(command)
    commands, joints, imu = map(np.array, zip(*rows, strict=True))
    return Recording.of("walk", commands, {"joints": joints, "imu": imu})


@pytest.mark.parametrize("load_friction", [0.0, 0.25])
def test_a_walk_shows_friction_that_grows_with_load_and_invents_none(load_friction):
    trunk = {"trunk_payload": 0.2, "trunk_ahead": 0.0, "trunk_left": 0.0, "floor_friction": 0.8}
    truth = nominal(RIG) | {name: np.array(each) for name, each in trunk.items()}
    walk = walk_of(truth | {"load_friction": np.full(11, load_friction)})
    assert hung_and_walking([walk], RIG)[1]
    found = standing.fit(standing.StandingReplayer(RIG, BIPED.config.sim, [walk]), nominal(RIG))
    assert found.under_load.get("load_friction", [0])[0] == pytest.approx(load_friction, abs=0.08)
    assert found.standing["trunk_payload"][0] == pytest.approx(0.2, abs=0.15)


def test_a_second_fit_to_a_walk_starts_from_the_air_and_adds_no_loss_twice(monkeypatch):
    shown = standing.WalkFit({}, {"load_friction": (0.2, 0.0)}, (1.0, 1.0))
    monkeypatch.setattr(standing, "fit", lambda replayer, actuators: shown)
    walks = [walk_of(nominal(RIG) | BIPED.grounder.trunk(None), seconds=1)]
    once = legs.with_trunk(ActuatorFit(values=nominal(RIG)), walks, RIG, BIPED.config.sim)
    twice = legs.with_trunk(ActuatorFit.model_validate(once.as_stored()), walks, RIG, BIPED.config.sim)
    assert twice.values["load_friction"] == pytest.approx(np.full(11, 0.2))


def test_a_weak_motors_unmet_limit_falls_with_its_gain_and_the_members_have_down_to_60_percent_of_it():
    model = nominal(RIG)
    values = model | {"stiffness": model["stiffness"] / 2}
    values["max_effort"] = np.where(np.arange(11) == 0, 0.3, model["max_effort"])  # which the log met
    fit = ActuatorFit(values=values, members=[values] * 3, gains={"stiffness": model["stiffness"]})
    fit = legs.with_unmet_limits(fit, RIG, np.random.default_rng(0))
    assert fit.values["max_effort"] == pytest.approx([0.3, *model["max_effort"][1:] / 2])
    shares = sorted(member["max_effort"][1] / model["max_effort"][1] for member in fit.members)
    assert shares == pytest.approx([0.3, 0.4, 0.5])
    assert [member["max_effort"][0] for member in fit.members] == [0.3] * 3
