"""In LeRobot's own environment, through its own bus and robot classes."""

import signal
from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.pipeline.deployment import check

from arms import SMALL
from peers import LeRobotArm, needs
from peers.feetech_bus import P_GAIN, TICK
from support import wait_for

with_lerobot = needs("LEROBOT_PYTHON", "LeRobot")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"id": "arm"}, "driver_options do not suit lerobot: missing a required argument: 'port'"),
        ({"port": "none", "id": "arm", "type": "reachy2"}, "must be one of so100_follower"),
        ({"port": "none", "id": "arm"}, "LeRobot's own environment"),
    ],
)
def test_a_config_that_cannot_reach_the_arm_is_told_why(options, cause):
    real = {"backend": "driver", "driver": "lerobot", "driver_options": options}
    with pytest.raises((sim2real.InputError, sim2real.SafetyStop), match=cause):
        check(sim2real.load_config("so101", {"real": real}))


@with_lerobot
@pytest.mark.long
@pytest.mark.parametrize("is_on", [True, False])
def test_check_writes_nothing_to_the_servos(tmp_path, is_on):
    with closing(LeRobotArm(tmp_path, is_on=is_on, corruption=0.02)) as arm:
        done = arm.check()
        assert done.returncode == 0, done.stderr
        assert arm.bus.writes == []
        assert "other.json does not exist" in arm.check(real__driver_options__id="other").stderr
        arm.inject("silent")
        assert "the arm does not answer" in arm.check().stderr


@with_lerobot
@pytest.mark.long
def test_a_limp_arm_is_set_up_and_switched_on_where_it_lies(tmp_path):
    with closing(LeRobotArm(tmp_path, is_on=False, corruption=0.02)) as arm:
        done = arm.run(*arm.recording(1))
        assert done.returncode == 0, done.stderr
        assert all(arm.bus.is_on)
        assert [registers[P_GAIN] for registers in arm.bus.registers] == [16] * 6
        assert [arm.bus.goals(servo)[0, 1] for servo in range(6)] == pytest.approx([100 * TICK] * 6)
        assert arm.bus.positions[5] == pytest.approx(2148)


@with_lerobot
@pytest.mark.long
def test_a_policy_is_deployed_through_corrupt_packets_and_the_arm_is_never_let_go(tmp_path):
    sim2real.train(sim2real.load_config("so101", SMALL | {"task.steps": 100}), tmp_path / "training")
    with closing(LeRobotArm(tmp_path, corruption=0.01)) as arm:
        arm.config = tmp_path / "training"
        done = arm.run(
            *arm.words(
                "deploy", "--episodes=1", "--yes", "--force", real__driver_options__max_relative_target=20
            )
        )
        assert done.returncode == 0, done.stderr
        assert arm.bus.spoilt > 10
        assert not arm.bus.was_let_go
        assert len(arm.bus.goals(0)) > 80


@with_lerobot
@pytest.mark.long
def test_the_arm_holds_still_when_its_program_is_killed(tmp_path):
    with closing(LeRobotArm(tmp_path)) as arm:
        program = arm.start(*arm.recording(20))
        wait_for(lambda: len(set(arm.bus.goals(0)[:, 1])) > 20)
        program.send_signal(signal.SIGKILL)
        wait_for(lambda: np.ptp(arm.bus.goals(0)[-4:, 1]) == 0)
        assert abs(np.diff(arm.bus.goals(0)[:, 1])).max() < 3 * 0.04
        assert not arm.bus.was_let_go
