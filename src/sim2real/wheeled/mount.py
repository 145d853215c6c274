"""Where tf puts the lidar."""

import math

from sim2real.core.frames import FrameTree, on_floor, plain
from sim2real.core.geometry import wrap
from sim2real.wheeled.dimensions import Lidar
from sim2real.wheeled.pose_source import PoseSource
from sim2real.wheeled.tracking import Triple, compose

_BASES = ("base_link", "base_footprint")
# Within these, two mounts agree.
_METRES = 0.02
_RADIANS = 0.05


def is_base(frame: str) -> bool:
    """Whether a frame is the base's own. Some drivers label their scans so, wherever the lidar is."""
    return not frame or frame.rpartition("/")[2] in _BASES


def mounted(
    lidar: Lidar, base_link: Triple, source: PoseSource, tree: FrameTree, frame: str, tracked: str
) -> Lidar | None:
    """Give `lidar` mounted where `tree` puts its `frame`; or None, if that is not joined to the base.

    `tracked` is the frame whose poses are reported.
    """
    prefix = plain(frame).rpartition("/")[0]
    bases = [name for name in tree.ancestry(frame) if is_base(name)]
    offsets = dict.fromkeys([*bases, *(plain(f"{prefix}/{name}") for name in _BASES)], base_link)
    if tracked and any(source.mount):
        offsets.pop(plain(tracked), None)
        offsets = {plain(tracked): source.mount} | offsets
    for base, offset in offsets.items():
        place = tree.place(frame, base)
        if place is not None:
            mount = tuple(round(part, 4) + 0.0 for part in compose(offset, on_floor(place)))
            return lidar.model_copy(update={"mount": mount, "upside_down": bool(place[2, 2] < 0)})
    return None


def disagreement(found: Lidar, configured: Lidar) -> str:
    """Describe how two mounts differ, or give "" if they agree."""
    apart = math.dist(found.mount[:2], configured.mount[:2])
    turned = found.mount[2] - configured.mount[2]
    if apart < _METRES and abs(wrap(turned)) < _RADIANS and found.upside_down == configured.upside_down:
        return ""
    return (
        f"tf puts the lidar at {in_words(found)}, and robot.lidar.mount at {in_words(configured)}. "
        "The robot goes by tf, and training by the config: correct whichever is wrong."
    )


def in_words(lidar: Lidar) -> str:
    return "[{:.3g}, {:.3g}, {:.4g}]".format(*lidar.mount) + (", upside down" if lidar.upside_down else "")
