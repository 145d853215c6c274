"""What a live base's sensors must know of its config."""

from dataclasses import dataclass

from sim2real.core.topics import Topic
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.live import topics
from sim2real.wheeled.live.racing_rules import RacingRules
from sim2real.wheeled.live.rules import WheeledRules
from sim2real.wheeled.pose_source import PLAIN, PoseSource
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.settings import Topics


@dataclass(frozen=True)
class Setup:
    rig: Rig
    topics: Topics
    guard: GuardSettings
    between_episodes: str
    shared_frame: bool = False
    """Whether the arena and the geofence lie about the origin of the poses' frame, as a fleet's do."""
    source: PoseSource = PLAIN
    frame: str | None = None
    centre: tuple[float, float] = (0.0, 0.0)
    """`task.frame` and `task.centre`."""

    def streams(self) -> dict[str, Topic]:
        pose = {} if self.topics.pose_frames else {"pose": topics.poses(self.topics.pose, self.source)}
        return pose | ({"scan": topics.scans(self.topics.scan)} if self.topics.scan else {})

    def rules(self, wary: bool = False) -> WheeledRules:
        kind = RacingRules if self.rig.races else WheeledRules
        return kind(self.rig, self.guard, wary)
