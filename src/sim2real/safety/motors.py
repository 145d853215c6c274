"""The guard's end of the robot's command topic."""

from collections.abc import Callable

from sim2real.safety.rules import Command, Surroundings


class Motors:
    """Passes each command on as it is."""

    def __init__(self, publish: Callable[[Command], None]) -> None:
        self._publish = publish

    def send(self, command: Command, around: Surroundings) -> None:
        """Send `command` to the robot. `around` is what the sensors said before it."""
        self._publish(command)

    @property
    def has_arrived(self) -> bool:
        """Whether the robot has been told the last command in full."""
        return True
