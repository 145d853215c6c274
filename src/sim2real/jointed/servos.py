"""Well-known servos, as they were measured on a bench.

The figures are from the `m1` models of BAM, by Marc Duclusaud and Grégoire Passault of Rhoban
(github.com/Rhoban/bam, version 1.0.2, Apache-2.0).
"""

from typing import Literal, NamedTuple, TypeAlias

ServoName: TypeAlias = Literal["sts3215", "xl320", "xl330", "mx64", "mx106"]


class Servo(NamedTuple):
    """Each field is one of a joint's parameters. Its stiffness is whatever its firmware's gain makes it."""

    armature: float
    friction: float
    viscous: float
    damping: float
    """That of the back-EMF: the square of the torque constant, over the resistance."""


SERVOS: dict[ServoName, Servo] = {
    "sts3215": Servo(0.0284, 0.0524, 0.0591, 1.212**2 / 2.676),  # at 7.4 V
    "xl320": Servo(0.00112, 0.0275, 0.00332, 0.987**2 / 35.6),
    "xl330": Servo(0.00181, 0.0128, 0.00366, 0.387**2 / 4.02),
    "mx64": Servo(0.0120, 0.0904, 0.0117, 1.622**2 / 3.95),
    "mx106": Servo(0.0266, 0.104, 0.0352, 2.191**2 / 2.965),
}

STS3215_TOP_SPEED = 5.2
"""The fastest that its firmware moves its target (rad/s)."""

STS3215_TRAIL = 1.212 / (16 * 0.166 * 7.4)
"""The least by which it trails a moving target (s): its back-EMF for each rad/s, over the volts that it gives
for each radian of error. LeRobot sets its `P_Coefficient` to 16, and each of those is a duty of 0.166."""
