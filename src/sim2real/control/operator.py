"""Whoever tells a task on a live robot what to do."""

from sim2real.core.robot import State


class Operator:
    """Gives a task goals from outside, such as RViz's or a joystick's. This plain one leaves it to itself."""

    wants_rest = False
    """Whether the robot is held still, whatever the policy asks."""
    own_row: int | None = None
    """In a team of which it operates only one robot, that one's."""

    def update(self, state: State) -> None:
        """Pass on what has been asked for, just before each observation."""

    def carries_on(self) -> bool:
        """Begin the next episode without stopping the robot, if that can be done; and say whether it was."""
        return False

    def wind_down(self) -> int:
        """Ask for a halt, if the policy stops the robot better than the guard. Gives the steps to allow."""
        return 0
