"""What a control loop is to be assembled for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sim2real.core.robot import State
from sim2real.grounding.grounding import Grounding
from sim2real.logs.transcript import Transcript
from sim2real.transports.graph import Graph


@dataclass
class Deployment:
    """Where a policy's motion on the real side is logged, and what came of it."""

    training: Path
    """The log goes into this folder."""
    transcript: Transcript | None = None
    """To be saved with the log."""
    log: Path | None = None
    warnings: list[str] = field(default_factory=list)
    episodes: int = 0
    """That it has begun."""
    switch_off: Callable[[], None] = lambda: None
    """Stops a live robot until its guard is enabled again."""
    outcome: str | None = None
    """How its last trip ended, for a task that has trips."""
    is_over: bool = False
    """Whether it has nothing left to do, and no way to be given more."""

    def what_is_saved(self) -> str:
        return f"What it drove is saved in {self.log}." if self.log else "No log of it is saved."


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Which robots a loop drives, and what watches them. By default, the one on the real side."""

    backend: str | None = None
    """A simulator to drive, in place of the real side."""
    groundings: tuple[Grounding | None, ...] = (None,)
    """The simulator has `count` robots for each. On the real side, the one says how the robot should move."""
    count: int = 1
    """Episodes at once."""
    deployment: Deployment | None = None
    """With one, the motion is logged."""
    is_deployed: bool = False
    """Whether the task takes its goals from an operator, and the robot is set beside its grounding."""
    fair_starts: bool = False
    """Whether its episodes follow one another as an evaluation's do on a live robot."""
    starts: State | None = None
    """Or else the states that a simulator's episodes begin in, in turn."""
    forecast_of: Grounding | None = None
    """In a forecast, the whole grounding. The simulated robots are then scored as the real one will be."""
    correction: Grounding | None = None
    """To make up, on the robot, for a training that was not grounded."""
    graph: Graph | None = None
    """One that this node has joined, and that has its own guard node."""
    show: bool = False
    video: Path | None = None
    """Whether it is watched in a window, and the file that it is filmed into once it is closed."""
