"""What the guard's client needs of a transport."""

from abc import abstractmethod

from sim2real.core.topics import Topic
from sim2real.core.transport import Transport
from sim2real.safety.link import Link
from sim2real.safety.rules import Command


class RobotTransport(Transport):
    """A transport as the program holds it, with a robot at the other end."""

    can_reset = False
    """Whether the robot is a simulated one, which does what a person would between episodes."""

    @abstractmethod
    def start_guard(self, link: Link) -> None:
        """Start an enabled guard, where a hung or killed program cannot take it along."""

    def end_guard(self) -> None:
        """Wait while that guard brings the robot to rest, and ends. `brake` may do this itself."""

    def ready_brake(self, link: Link) -> None:
        """Connect now whatever `brake` will need."""

    @abstractmethod
    def brake(self, safe: Command) -> None:
        """Stop the robot without the guard's help, as this transport's last use. `safe` may be empty."""

    @abstractmethod
    def call_operator(self, switch: str, reason: str) -> None:
        """Tell a person how to turn `switch` on."""

    def reset_robot(self, was_stopped: bool) -> bool:
        """Reset a simulated robot, and say whether the guard was restarted.

        It is if the reset moved the robot, or if the robot `was_stopped`.
        """
        raise NotImplementedError

    def open_to_listen(self, link: Link) -> None:
        """Get ready to hear the robot, with no guard."""

    def survey(self, link: Link) -> dict[str, list[str]]:
        """List what is plainly wrong with the link, under "command", "rivals" or a stream's name."""
        return {}

    def silence(self, stream: str, topic: Topic) -> str:
        """What to tell a user who hears nothing on a topic."""
        return f"nothing arrives on {topic.name}"
