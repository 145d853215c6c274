"""A live robot's lidar: where tf puts it, and whether it is as the config says."""

import math
from collections.abc import Iterator

from sim2real.core.topics import Sample
from sim2real.safety.link import Findings
from sim2real.transports.frames import LiveFrames
from sim2real.wheeled import mount
from sim2real.wheeled.dimensions import Lidar
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.live.setup import Setup
from sim2real.wheeled.scans import Beams, Scan

_WAIT_FOR_TF = 1.5  # seconds from the first scan
_SAME_FIELD = math.radians(10)
_SAME_RANGE = 0.02


class LiveLidar:
    def __init__(self, setup: Setup, frames: LiveFrames | None) -> None:
        self._spec = setup.rig.spec
        self._source = setup.source
        self._frames = frames
        self._from_tf: Lidar | None = None
        self._first: tuple[Sample, float] | None = None

    def of(self, scan: Sample, tracked: str, now: float) -> Lidar | None:
        """Give the lidar that took `scan`, with its mount; or None, while tf may yet say where that is.

        `tracked` is the frame whose poses are reported.
        """
        self._first = self._first or (scan, now)
        if not (self._frames and self._frames.expected) or mount.is_base(scan.frame):
            return self._spec.lidar
        self._from_tf = mount.mounted(
            self._spec.lidar, self._spec.base_link, self._source, self._frames, scan.frame, tracked
        )
        return self._from_tf or (self._spec.lidar if now - self._first[1] > _WAIT_FOR_TF else None)

    def findings(self) -> Findings:
        if not self._first:
            return Findings([], [], [])
        sample = self._first[0]
        configured = self._spec.lidar
        scan = sample.value
        warnings = [*_differences(scan, configured)]
        disagreement = mount.disagreement(self._from_tf, configured) if self._from_tf else ""
        if disagreement:
            warnings.append(disagreement)
        warnings += self._own_body(Beams.of(scan, self._from_tf or configured))
        place = mount.in_words(self._from_tf or configured)
        fact = (
            f"lidar: {len(scan.ranges)} beams over {math.degrees(scan.field_of_view):.0f}°, "
            f"at {place} by {'tf' if self._from_tf else 'robot.lidar.mount'}"
        )
        return Findings([], warnings, [fact])

    def _own_body(self, beams: Beams) -> Iterator[str]:
        """Warn of returns inside the footprint.

        The guard cannot tell a mast from a post, so stops for both.
        """
        inside = footprint_of(self._spec).distance(beams.returns, 0.0) < -_SAME_RANGE
        if inside.any():
            furthest = beams.ranges[beams.returned][inside].max()
            yield (
                f"The lidar sees something inside the robot's footprint, in {inside.sum()} beams, so the "
                "guard may not let it move. If that is a mast or a cable, set robot.lidar.min_range to "
                f"{furthest + _SAME_RANGE:.2f}."
            )


def _differences(scan: Scan, lidar: Lidar) -> Iterator[str]:
    if abs(scan.field_of_view - lidar.field_of_view) > _SAME_FIELD:
        yield (
            f"The scans cover {scan.field_of_view:.3g} rad, and robot.lidar.field_of_view is "
            f"{lidar.field_of_view:.3g}, which is what training shows the policy."
        )
    if scan.range_min > lidar.min_range + _SAME_RANGE:
        yield (
            f"The scans begin at {scan.range_min:.2g} m, and robot.lidar.min_range is "
            f"{lidar.min_range:.2g}, which is what training shows the policy."
        )
