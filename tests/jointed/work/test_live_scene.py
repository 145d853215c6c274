"""Targets and objects on a live arm, and the guard among them."""

from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import sim2real
from sim2real.core.topics import Sample
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.live.publisher import JointedPublisher
from sim2real.jointed.scene import poses
from sim2real.jointed.scene.live import Scene
from sim2real.pipeline.deployment import check, deploy
from sim2real.transports.drivers.bus import Bus

from arms import SMALL
from support import ROOT
from table_scene import SceneArm, go_to, live, move, on_a_driver


def test_reach_goes_to_the_target_that_a_driver_gives_and_holds_once_that_is_lost(caplog):
    with live(on_a_driver("so101", target=[0.3, 0.1, 0.2])) as env:
        env.reset(0)
        move(env, 0.3, 0, 0, 0, 0, steps=100)
        assert env.task.target[0] == pytest.approx([0.3, 0.1, 0.2])
        SceneArm.last.streams["target"] = None
        move(env, -0.3, 0, 0, 0, 0, steps=27)
        held = env.state.commands
        move(env, -0.3, 0, 0, 0, 0, steps=10)
        assert (env.state.commands == held).all()
        assert "the target is not seen" in caplog.text
        SceneArm.last.streams["target"] = [0.3, 0, 0.2, 0, 0, 0, 1]
        move(env, -0.3, 0, 0, 0, 0, steps=3)
        assert env.state.commands[0, 0] < held[0, 0]


@pytest.mark.parametrize(("goals", "moves"), [("random", True), ("given", False)])
def test_with_no_target_an_arm_draws_its_own_or_waits(goals, moves):
    with live(on_a_driver("so101", {"real.goals": goals})) as env:
        env.reset(0)
        move(env, 1, 0, 0, 0, 0, steps=10)
        assert (env.state.positions[0, 0] > 0.05) == moves


def test_a_deployed_reach_goes_on_after_a_success(tmp_path):
    config = on_a_driver("so101", SMALL | {"task.steps": 10}, target=[0.3, 0.1, 0.2])
    sim2real.train(config, tmp_path)
    result = deploy(tmp_path, force=True)
    assert "outcome" not in result
    assert "0.300000,0.100000,0.200000" in (tmp_path / result["log"] / "target.csv").read_text()


@pytest.mark.parametrize("lost", [None, [[np.nan] * 7]])
def test_an_arm_holds_while_its_object_is_lost(lost):
    with live(on_a_driver("so101-push")) as env:
        env.reset(0)
        assert env.state.objects[0, 0] == pytest.approx([0.24, 0, 0.02, 1, 0, 0, 0], abs=1e-3)
        SceneArm.last.streams["objects"] = lost
        move(env, 0, 0, 0.3, steps=6)
        held = env.state.commands
        move(env, 0, 0, 1, steps=5)
        assert (env.state.commands == held).all()


@pytest.mark.parametrize(
    ("objects", "words"),
    [(None, "object 1 is not seen"), ([[240, 0, 20]], "far outside task.start_area"), ([[1, 2]], "1 × 7")],
    ids=["unseen", "in millimetres", "too few numbers"],
)
def test_no_episode_begins_without_a_usable_object(objects, words):
    with live(on_a_driver("so101-push")) as env:
        SceneArm.last.streams["objects"] = objects
        with pytest.raises(sim2real.SafetyStop, match=words):
            env.reset(0)


def test_check_says_where_the_object_is():
    assert "object 1 is at (0.240, 0.000, 0.020) m" in check(on_a_driver("so101-push"))["facts"]


def grasped(env):
    env.reset(0)
    go_to(env, [0.5, 0, 0.02], 1, 25)
    go_to(env, [0.5, 0, 0.02], -1, 15)
    go_to(env, [0.5, 0, 0.1], -1, 15)
    assert SceneArm.last.cube[2] > 0.07


def test_a_grasp_is_no_collision_and_goes_on_out_of_sight_and_the_cube_is_set_down_before_a_reset():
    with live(on_a_driver("panda-pick", target=[0.5, 0.15, 0])) as env:
        grasped(env)
        arm = SceneArm.last
        arm.streams["objects"] = None
        go_to(env, [0.5, 0.06, 0.1], -1, 15)
        assert arm.cube[1] == pytest.approx(0.06, abs=0.01)
        del arm.streams["objects"]
        falls = []
        advance = arm.advance
        arm.advance = lambda seconds: (
            advance(seconds),
            falls.append(-arm.arm._robot.bodies.objects[0, 0, 9]),
        )
        env.restart(np.ones(1, bool))
        assert max(falls) < np.sqrt(2 * 9.81 * 0.015)
        assert arm.cube == pytest.approx([0.5, 0.06, 0.02], abs=0.01)
        assert arm.heights_at_resets[-1] > 0.12


def test_a_stop_does_not_open_the_gripper():
    with live(on_a_driver("panda-pick", target=[0.5, 0.15, 0])) as env:
        grasped(env)
        rules = env.robot.link.rules()
        around = env.robot.sensors.surroundings()
        jammed = around._replace(tracking_errors=np.full(8, 2.0))
        stop = rules.stop(tuple(around.last), around)
        for _ in range(20):
            stop = stop.after(0.1, jammed, None)
        assert stop.command[-1] == around.last[-1] < around.positions[-1] - 0.015


def tracking(preset, short, velocities=0.0, weightless=True):
    rules = (
        embodiment_of(sim2real.load_config(preset, {"robot.gravity_compensated": weightless})).link().rules()
    )
    positions = rules.rig.home_positions
    return rules.tracking_errors((positions + short)[None], positions, velocities + 0 * positions).max()


def test_the_guard_tells_a_grasp_and_a_push_from_a_collision():
    finger, shoulder = np.eye(8)[[7, 1]]
    assert tracking("panda-pick", -0.02 * finger) == 0
    assert tracking("panda-pick", 0.02 * finger) > 1  # one that cannot open is stuck
    assert tracking("panda-pick", 0.06 * shoulder, velocities=0.2 * shoulder) == 0
    assert tracking("panda-pick", 0.06 * shoulder) == pytest.approx(0.06 * 0.546 / 0.02, rel=0.02)
    assert tracking("panda-pick", 0.05 * shoulder, weightless=False) < 1  # which may be only its sag
    assert tracking("panda", 0.06 * shoulder[:7]) == pytest.approx(0.06 / 0.25)


@pytest.mark.long
def test_the_first_contact_and_the_test_signals_keep_above_the_object(tmp_path, monkeypatch):
    heights = []
    read = SceneArm.read
    monkeypatch.setattr(SceneArm, "read", lambda arm: (heights.append(arm.tool[2]), read(arm))[1])
    sim2real.record(on_a_driver("so101-push", {"real.guard.first_contact": True}), tmp_path, 24)
    assert 0.045 < min(heights) < 0.08
    assert SceneArm.last.cube == pytest.approx([0.24, 0, 0.02], abs=1e-3)


class Wire(Bus):
    def close(self): ...


def scene_on_a_bus(**keys):
    config = sim2real.load_config("so101-push", keys)
    bus = Wire()
    return Scene(
        embodiment_of(config).rig, config.real.topics, config.real.guard, bus, lambda *row: None
    ), bus


def test_a_pose_in_another_frame_is_never_taken_for_one_in_the_bases():
    scene, bus = scene_on_a_bus()
    bus.publish("object", Sample(poses.from_driver(np.array([0.1, 0, 0.5]), 1), frame="camera"))
    assert "nothing joins the frame 'camera' to 'base'" in scene.lost()
    bus.publish("object", Sample(poses.from_driver(np.array([0.1, 0, 0.5]), 1), frame="/base"))
    assert not scene.lost()


def test_a_noisy_tracker_that_repeats_itself_has_frozen():
    scene, bus = scene_on_a_bus()
    scene.noise = {"object_noise": 0.003}
    clock = SimpleNamespace(now=0.0)
    bus.monotonic = lambda: clock.now
    for clock.now in (0.0, 0.3, 0.6):
        bus.publish("object", Sample(poses.from_driver(np.array([0.2, 0, 0.02]), 1)))
    assert "object 1 is not seen" in scene.lost()


def test_a_noisy_target_is_averaged_until_it_moves():
    scene, bus = scene_on_a_bus()
    scene.noise = {"target_noise": 0.003}
    for x in (0.2, 0.206, 0.197):
        bus.publish("target", Sample(poses.from_driver(np.array([x, 0, 0]), 1)))
    assert scene.target[0] == pytest.approx(0.201)
    bus.publish("target", Sample(poses.from_driver(np.array([0.25, 0, 0]), 1)))
    assert scene.target[0] == 0.25


@pytest.mark.long
def test_in_real_time_the_poses_come_through_the_guards_own_process():
    patient = {f"real.guard.{key}": 2 for key in ("command_grace", "guard_timeout", "joint_states_timeout")}
    keys = patient | {"real.driver": "table_scene:InRealTime", "real.driver_folder": ROOT / "tests"}
    with live(on_a_driver("so101-push", keys, target=[0.3, 0.05, 0])) as env:
        env.reset(0)
        move(env, 0, 0, 0.5, steps=15)
        assert not env.operator.hindrance
        assert env.task.target[0] == pytest.approx([0.3, 0.05, 0.02])
        assert env.state.objects[0, 0, :3] == pytest.approx([0.24, 0, 0.02], abs=1e-3)


@pytest.mark.parametrize("sources", [("cube", "tf:ball"), ("tf:ball", "cube")])
def test_a_standin_publishes_the_objects_that_have_topics_beside_one_in_tf(sources):
    link = embodiment_of(sim2real.load_config("so101-push", {"real.topics.objects": sources})).layers.link()
    link = replace(link, rig=replace(link.rig, objects=2 * link.rig.objects))
    heard = defaultdict(list)
    transport = SimpleNamespace(publisher=lambda topic: heard[topic.name].append)
    JointedPublisher(link, transport)({"objects": [[0, 0, 0], [1, 0, 0]]}, stamp=0.0)
    assert [sample.value[0, 0] for sample in heard["cube"]] == [sources.index("cube")]
