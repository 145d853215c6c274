import pytest

from sim2real.core.robot import Robot, RobotWrapper

BUILT_ON_THE_OTHERS = {"start", "blank_state"}


@pytest.mark.parametrize("name", sorted({n for n in vars(Robot) if n[0] != "_"} - BUILT_ON_THE_OTHERS))
def test_a_wrapper_forwards_all_that_a_robot_does(name):
    assert name in vars(RobotWrapper)
