"""What a log shows of an object and of its tracker."""

from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.uncertainty import Z_90
from sim2real.jointed.grounding import contact
from sim2real.jointed.grounding.sightings import tracker_of
from sim2real.jointed.parameters import nominal, stacked
from sim2real.jointed.scene import poses
from sim2real.jointed.simulator import JointSimulator
from sim2real.logs.recording import Recording
from sim2real.logs.stream import Stream

PUSHER = embodiment_of(sim2real.load_config("so101-push", {"robot.stiffness": 9, "robot.damping": 0.7}))


def pushes(count=12, touches=True, **truth):
    """Straight pushes of several speeds and heights, each as a run of its own."""
    rig = PUSHER.rig.unguarded(0.02)
    generator = np.random.default_rng(0)
    values = {f"object_{name}": np.array(each) for name, each in (truth | {"noise": 0.002}).items()}
    solver = PUSHER.task.tool_step.kinematics
    starts = generator.uniform([0.19, -0.008, 0.022], [0.195, 0.008, 0.038], (count, 3))
    starts[:, 2] += 0 if touches else 0.1
    speeds = generator.uniform(0.06, 0.12, count)
    with closing(
        JointSimulator(rig, stacked([nominal(rig) | values], np.zeros(count, int)), PUSHER.config.sim)
    ) as robot:
        commands = solver.solved(starts)
        robot.start(rig.home(count, robot.arrays)._replace(positions=commands))
        rows = []
        for time in np.arange(0, 4, 0.02):
            rows.append((robot.shown.positions, robot.shown.objects[:, 0, poses.FROM_OURS], commands))
            robot.step(commands)
            commands = solver.moved(commands, np.outer(speeds * 0.02 * (1.5 < time < 2.3), [1, 0, 0]))
    times = np.arange(0, 4, 0.02)
    joints, cubes, sent = (np.array(each) for each in zip(*rows, strict=True))
    return [
        (
            Recording.of(
                "push",
                np.column_stack([times, sent[:, run]]),
                {"joints": np.column_stack([times, joints[:, run]])},
            ),
            {0: Stream(times, cubes[:, run])},
        )
        for run in range(count)
    ]


def fitted(runs):
    return contact.fit(contact.ContactReplayer(PUSHER.rig, PUSHER.config.sim, runs), nominal(PUSHER.rig))


@pytest.mark.parametrize(("lag", "friction"), [(0.04, 0.5), (0.3, 1.7)])
def test_pushes_show_the_lag_and_the_friction(lag, friction):
    found = fitted(pushes(lag=lag, friction=friction))
    assert found["object_lag"][0] == pytest.approx(lag, abs=0.025)
    estimate, std = found["object_friction"]
    assert np.log(estimate / friction) == pytest.approx(0, abs=Z_90 * std)
    assert std < 0.25


def test_a_heavy_object_shows_in_the_joints():
    found = fitted(pushes(mass=3))
    assert found["object_mass"][0] * found.get("object_friction", [1])[0] == pytest.approx(3, rel=0.35)


def test_a_log_in_which_nothing_is_touched_shows_nothing():
    assert fitted(pushes(touches=False)) == {}


def test_the_motors_are_not_fitted_where_the_hand_is_at_an_object():
    (run, seen), *_ = pushes(1)
    assert contact.untouched(run, seen, PUSHER.rig).seconds < 0.1
    (run, seen), *_ = pushes(1, touches=False)
    assert contact.untouched(run, seen, PUSHER.rig).seconds == run.seconds


def test_a_trackers_noise_and_dropouts_are_measured_though_its_driver_repeats_each_pose():
    times = np.arange(0, 60, 0.01)
    frames = np.random.default_rng(0).normal(0, 0.003, (2000, 7)).repeat(3, axis=0)
    is_seen = times % 6 < 5.3
    found = tracker_of([{0: Stream(times[is_seen], frames[is_seen])}], period=0.1)
    assert found["object_noise"] == pytest.approx(0.003, rel=0.1)
    assert found["object_gap"] == pytest.approx(0.6, abs=0.02)
    assert found["object_dropouts"] == pytest.approx(9 * 0.61 / 59.3, abs=0.005)


@pytest.mark.long
def test_a_push_is_grounded_trained_and_forecast_on_its_stand_in(tmp_path):
    from sim2real.pipeline.running import run

    keys = {"record.seconds": 40, "train.steps": 120_000, "sim.workers": 0}
    result = run(sim2real.load_config("so101-push", keys), tmp_path, lambda: None)
    assert result["round"] == 2
    assert result["grounding"]["parameters"]["object_lag"] == pytest.approx(0.08, abs=0.04)
    assert result["grounding"]["sensors"]["object_noise"] == pytest.approx(0.002, rel=0.2)
    assert result["grounded"]["success_rate"] >= max(
        0.85, result["grounded"]["forecast"]["success_rate"][0] - 0.1
    )
