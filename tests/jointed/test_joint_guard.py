import sys
from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.pipeline.deployment import check
from sim2real.safety.rules import Occasion

from arms import FAULTS, ON_A_DRIVER, SMALL, Arm, two_links, with_fault
from ros2_graph import Domain
from ros_graph import Graph
from support import wait_for

PATIENT = "real.guard.command_grace=5 real.guard.guard_timeout=5"
PATIENT += " real.guard.joint_states_timeout=5 real.guard.tracking_time=3"


def rules_of(folder, control="position", **guard):
    keys = {"robot": {"control": control, "stiffness": 40}, "real.guard": guard}
    return embodiment_of(two_links(folder, keys)).link().rules()


def at(positions, velocities=(0, 0), last=None, under_way=5.0):
    last = np.array(positions if last is None else last, float)
    return Surroundings(
        np.array(positions, float), np.array(velocities, float), 0.0, last, under_way, np.zeros(2)
    )


@pytest.mark.parametrize(
    ("control", "guard", "around", "asked", "sent"),
    [
        ("position", {}, at([0, 0]), (1, -0.1), (0.12, -0.1)),
        ("position", {}, at([0, 0], under_way=0), (1, -1), (0.012, -0.012)),
        ("position", {}, at([0, 1.95]), (0, 3), (0, 2)),
        ("position", {}, at([0, 2.05]), (0.1, 3), (0.1, 2.05)),
        ("position", {}, at([0, 0], last=[0.55, 0]), (1, 0), (0.6, 0)),
        ("position", {"max_effort": 2}, at([0, 0]), (1, 0), (0.05, 0)),
        ("position", {"workspace": [[0, -1, 0.77], [1, 1, 1]]}, at([0, 0]), (1, 0), (0, 0)),
        ("position", {"workspace": [[0, -1, 0.78], [1, 1, 1]]}, at([0.5, 0]), (0, 0), (0.38, 0)),
        ("velocity", {}, at([0, 1.85]), (-9, 3), (-3, 0.5)),
        ("torque", {"max_effort": 5}, at([0, 0]), (9, -1), (5, -1)),
    ],
    ids=[
        "speed",
        "easing in",
        "limit",
        "past a limit",
        "step",
        "effort",
        "workspace",
        "coming back",
        "velocity",
        "torque",
    ],
)
def test_a_request_is_held_to_each_limit(tmp_path, control, guard, around, asked, sent):
    assert rules_of(tmp_path, control, **guard).limit(
        asked, tuple(around.last), 0.04, around
    ) == pytest.approx(sent)


def test_a_torque_arm_that_is_stopped_is_borne_and_damped(tmp_path):
    """Level, it takes 9.81 · (1 · 0.15 + 0.5 · 0.4) N m at the shoulder, and 9.81 · 0.05 at the elbow."""
    rules = rules_of(tmp_path, "torque")
    at_rest, turning = at([0, 0]), at([0, 0], [0, 1])
    held = rules.stop((1, 1), at_rest).after(0, at_rest, Occasion.FAULT).command
    assert held == pytest.approx((-3.4335, -0.4905), abs=1e-3)
    damped = rules.stop((1, 1), turning).after(0, turning, Occasion.FAULT).command
    assert damped[1] - held[1] == pytest.approx(-7 * 0.0051, abs=1e-3)


def test_a_stop_keeps_a_servos_target_and_a_lone_command_leaves_no_torque_behind(tmp_path):
    sagging = at([0.55, 1.1], [1, 1], last=[0.5, 1])
    assert rules_of(tmp_path).safe_command(sagging) == (0.5, 1)
    assert rules_of(tmp_path, "torque").safe_command(sagging) == (0, 0)
    assert "too fast" in rules_of(tmp_path, "torque").trespass(at([0, 0], [0, 4]))


@pytest.mark.parametrize("fault", FAULTS)
def test_no_fault_ends_in_a_jump_or_a_fall(fault):
    stop, fastest_command, travel, sinking, lowest = with_fault(fault, seed=0)
    assert bool(stop) == (fault not in ("stalls", "exits")) or fault == "wild_request"
    assert fastest_command < 3.001
    assert sinking < 0.002
    assert lowest > 0
    assert travel < 0.9 or fault == "wild_request"
    assert "may have hit something" in stop or fault != "jammed"


def test_a_jammed_joint_is_relieved_slowly_though_another_is_still_moving():
    """Its reading may have frozen, and then a leap of its target would be a leap of the joint."""
    stop, fastest_command, *_ = with_fault("jammed", seed=805)
    assert "shoulder_lift does not follow" in stop
    assert fastest_command < 3.001


def test_check_names_a_joint_that_is_not_in_radians(monkeypatch):
    monkeypatch.setattr(Arm, "read", lambda self: {"joint_positions": [0, 45, 0, 0, 0]})
    with pytest.raises(sim2real.InputError, match="shoulder_lift lies far outside its limits"):
        check(sim2real.load_config("so101", ON_A_DRIVER))


@pytest.mark.parametrize("e_stop", [False, True])
def test_an_arm_that_reads_in_degrees_is_sent_nothing(monkeypatch, tmp_path, e_stop):
    sent = []
    monkeypatch.setattr(Arm, "read", lambda self: {"joint_positions": [1, -17, 29, 11, 0], "e_stop": e_stop})
    monkeypatch.setattr(Arm, "send", lambda self, command: sent.append(command))
    cause = "e-stop" if e_stop else "nothing moved: elbow_flex lies far outside its limits, at 29"
    with pytest.raises(sim2real.SafetyStop if e_stop else sim2real.InputError, match=cause):
        sim2real.record(sim2real.load_config("so101", ON_A_DRIVER), tmp_path / "log", 1)
    assert sent == []


@pytest.mark.parametrize(
    ("backend", "kind"),
    [
        pytest.param("ros", "JointTrajectory", marks=pytest.mark.ros),
        pytest.param("ros2", "Float64MultiArray", marks=pytest.mark.ros2),
        pytest.param("ros2", "JointTrajectory", marks=pytest.mark.ros2),
    ],
)
@pytest.mark.long
def test_on_ros_a_policy_moves_the_stand_in_and_is_logged(tmp_path, backend, kind):
    keys = {"task.steps": 40, "train.steps": 80}
    sim2real.train(config := sim2real.load_config("so101", SMALL | keys), training := tmp_path / "training")
    its_own = f"real.backend={backend} real.topics.command_type={kind}"
    patient = f"{PATIENT} real.guard.first_contact={kind == 'Float64MultiArray'}"  # once is enough
    with closing(Graph(tmp_path) if backend == "ros" else Domain(tmp_path)) as ros:
        if backend == "ros":
            ros.start_master()
            ros.launch("standin", config="so101", set=its_own)
            ros.launch("deploy", run=training, autostart="true", set=f"{its_own} {patient}")
            wait_for(
                lambda: [
                    each
                    for each in training.glob("deployments/*/commands.csv")
                    if each.read_text().count("\n") > 150
                ]
            )
        else:  # which finds the type for itself
            ros.overrides = {"real.ros2.transport": "dds"}  # the usual ones are a wheeled robot's
            ros.start_node("standin_robot", config="so101", set=its_own)
            sets = (
                f"--set={key}" for key in ["real.backend=ros2", "real.ros2.transport=dds", *patient.split()]
            )
            done = ros.run(
                sys.executable, "-m", "sim2real", "deploy", training, "--episodes=2", "--yes", *sets
            )
            assert done.returncode == 0, done.stderr
    (run,) = embodiment_of(config).grounder.read(next(training.glob("deployments/*")))
    commands, positions = run.commands.values, run.states["joints"].values
    assert abs(commands[-1] - commands[0]).max() > 0.005
    assert positions[-1] == pytest.approx(commands[-1], abs=0.15)
