from numpy.testing import assert_allclose

from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.grounding.reverse import CorrectedRobot

from support import drive, tiny


def test_a_corrected_stand_in_goes_straight_and_stops(grounding):
    def heading_and_speed(robot):
        robot.start()
        state = drive(robot, (1, 0), 30)
        assert abs(drive(robot, (0, 0), 30).velocity).max() < 0.15
        return state.pose[0, 2], state.velocity[0, 0]

    fit = load_grounding(tiny(), grounding).forward
    assert heading_and_speed(embodiment_of(tiny()).real_robot())[0] > 0.6
    assert_allclose(
        heading_and_speed(CorrectedRobot(embodiment_of(tiny()).real_robot(), fit)), (0, 1), atol=0.15
    )
