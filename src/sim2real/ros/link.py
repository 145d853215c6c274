"""All that the ROS side needs to know of a config."""

from dataclasses import dataclass

from sim2real.deploy.settings import GuardSettings
from sim2real.robots.base import Rig
from sim2real.robots.settings import Topics


@dataclass(frozen=True)
class Link:
    rig: Rig
    topics: Topics
    guard: GuardSettings
    between_episodes: str
    shared_frame: bool = False
    """Whether the arena and the geofence lie about the origin of the poses' frame, as a fleet's do."""
