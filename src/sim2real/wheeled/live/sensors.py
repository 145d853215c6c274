"""A base's pose and scan, as they arrive."""

import math

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.topics import Sample
from sim2real.core.transport import Transport
from sim2real.safety.freshness import Freshness
from sim2real.safety.link import Findings, Sensors
from sim2real.safety.rules import Command, overdue
from sim2real.transports.frames import LiveFrames
from sim2real.transports.graph import Graph
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.live.lidar import LiveLidar
from sim2real.wheeled.live.memory import Memory, View
from sim2real.wheeled.live.scan_check import ScanCheck
from sim2real.wheeled.live.setup import Setup
from sim2real.wheeled.live.surroundings import Surroundings
from sim2real.wheeled.live.task_frame import TaskFrame
from sim2real.wheeled.points import to_body
from sim2real.wheeled.rig import Rig, RobotState
from sim2real.wheeled.scans import Beams, moved, sectors_of
from sim2real.wheeled.tracking import ZERO, PoseTrack, Stitcher, Triple, relative

_TOUCHING = 0.02  # metres between a return and the footprint
_TOUCHING_RAYS = 3
_ROOM = 0.5  # metres; backing away ends with this much
_OLDEST_SCAN = 0.5  # seconds older than the pose; stamps that say more are from two clocks


class WheeledSensors(Sensors):
    """Keeps a base's newest pose and scan."""

    def __init__(self, setup: Setup, transport: Transport, for_guard: bool) -> None:
        self._setup = setup
        self._rig = setup.rig
        self._transport = transport
        self.track = PoseTrack(setup.rig.period)
        self.stitcher = Stitcher(setup.rig.spec)
        frames = LiveFrames(transport) if setup.topics.scan or setup.frame else None
        self.frame = TaskFrame(setup, self.stitcher, frames)
        self._lidar = LiveLidar(setup, frames)
        self.returns = np.zeros((0, 2))  # of the last scan
        self._last_view = self.returns, ZERO  # those, and the pose that they were seen from
        self._memory: Memory | None = None
        if for_guard and setup.topics.scan:
            self._memory = setup.rules(wary=True).memory()
        self._footprint = footprint_of(setup.rig.spec)
        self._scan_check = ScanCheck(self._footprint.reach, only_repeats=setup.rig.races)
        self._poses = Freshness(transport.shared_clock)
        self._scans = Freshness(transport.shared_clock)
        self._last_pose = Sample(None)
        self._pose_age = 0.0
        # On the monotonic clock. A robot with no lidar is never overdue.
        self.pose_heard = -math.inf
        self._scan_heard = -math.inf if setup.topics.scan else math.inf
        self._return_heard = self._scan_heard
        for stream, topic in setup.streams().items():
            transport.subscribe(topic, self._take_scan if stream == "scan" else self._take_pose)
        if setup.topics.pose_frames:
            assert isinstance(transport, Graph)
            transport.follow_frames(*setup.topics.pose_frames, self._take_transform)

    @property
    def anchored(self) -> bool:
        return self.frame.is_anchored

    def anchor(self) -> None:
        self.frame.anchor(self.track.at(self._transport.now())[0])

    def state(self, time: float) -> RobotState:
        pose, velocity = self._motion(time)
        motion = np.array([[relative(pose, self.frame.origin)], [velocity]], np.float32)
        returns = moved(*self._last_view, pose) if self._rig.navigates else self.returns
        ranges = sectors_of(returns, self._rig)[None].astype(np.float32)
        return RobotState(motion[0], motion[1], ranges, touching(ranges, self._rig))

    def surroundings(self) -> Surroundings:
        stitched, velocity = self._motion(self._transport.now()) if self.track.samples else (ZERO, ZERO)
        pose = relative(stitched, self.frame.origin) if self.anchored else ZERO
        memory = self._memory
        returns = to_body(memory.obstacles, stitched) if memory else self.returns.view(complex).ravel()
        heard = self.pose_heard, self._scan_heard, self._return_heard
        lost = self.frame.lost(stitched) or self._scan_fault()
        return Surroundings(pose, velocity, returns, memory, stitched, *heard, lost)

    def at_rest(self) -> bool:
        if not self.track.samples:
            return False
        _, velocity = self._motion(self._transport.now())
        return bool((np.abs(velocity) < 0.05 * (1 + self._rig.drive.motion_scale)).all())  # within the noise

    def forget(self) -> None:
        self.track.forget()

    def start_over(self) -> None:
        self.track.forget()
        self._scan_check.forget()
        if self._memory:
            self._memory = self._setup.rules(wary=True).memory()

    def heard_since(self, moment: float) -> bool:
        heard = min(self.pose_heard, self._scan_heard) > moment and bool(self.track.samples)
        return heard and self.frame.is_known

    def retreat(self) -> Command | None:
        """Give a slow, straight command, as nearly away from the nearest return as the drive can go."""
        returns = self.returns
        spec = self._rig.spec
        drive = self._rig.drive
        distance = np.hypot(*returns.T)
        if distance.min(initial=np.inf) > spec.footprint_radius + _ROOM:
            return None
        away = -np.append(returns[distance.argmin()], 0)[drive.axes]
        speed = min(0.3, spec.max_speed / 2)
        return tuple((speed * away / max(np.linalg.norm(away), 1e-9)).tolist())

    def findings(self) -> Findings:
        topics = self._setup.topics
        found = self._lidar.findings()
        if self.pose_heard == -math.inf:
            source = "tf from {} to {}".format(*topics.pose_frames) if topics.pose_frames else topics.pose
            found.problems.append(f"{source} gives no finite pose")
        else:
            lost = self.frame.lost(self.track.samples[-1][1:])
            if lost:
                found.problems.append(lost)
        if self._setup.guard.blind_timeout and self._return_heard == -math.inf:
            found.problems.append(
                f"{topics.scan} holds no return; on open ground, set real.guard.blind_timeout to null"
            )
        return found

    def _motion(self, time: float) -> tuple[Triple, Triple]:
        """Give the stitched pose and the body velocity at `time`."""
        return self.track.at(time)

    def _scan_fault(self) -> str:
        """Say why the scans cannot be trusted, or give ""."""
        mounting = self._scan_check.wrong_mounting
        if mounting:
            return f"the scans do not fit the robot's motion, unless the lidar is {mounting}"
        frozen_for = self._transport.monotonic() - self._scan_check.frozen_since
        complaint = "the scan has frozen or the wheels slip: it stayed the same while the robot moved"
        return overdue(complaint, frozen_for, self._setup.guard, "scan_timeout")

    def _take_transform(self, sample: Sample) -> None:
        pose = self._setup.source.on_floor(sample.value.translation, sample.value.rotation)
        self._take_pose(sample._replace(value=pose))

    def _take_pose(self, sample: Sample) -> None:
        now = self._transport.now()
        if not (self._poses.is_news(sample.stamp, now) and all(map(math.isfinite, sample.value))):
            return  # which counts as silence
        moment = self._poses.time_of(sample.stamp, now)
        source = self._setup.source
        self.track.add(moment, *self.stitcher.follow(moment, source.of_centre(sample.value)))
        # Under other axes it is another frame, and a goal given in the source's would lead elsewhere.
        self.frame.of_poses = sample.frame if source.keeps_fixed_frame else f"{sample.frame}_floor"
        if not np.array_equal(sample.value, self._last_pose.value):
            self.changed_at = self._transport.monotonic()
        self._last_pose = sample
        self._pose_age = moment - sample.stamp
        self.pose_heard = self._transport.monotonic()
        self.on_row("poses", np.array([moment, *sample.value]))  # reading the log applies `of_centre`

    def _take_scan(self, sample: Sample) -> None:
        now = self._transport.now()
        heard = self._transport.monotonic()
        if not self._scans.is_news(sample.stamp, now):
            return
        lidar = self._lidar.of(sample, self._last_pose.moving, heard)
        if not lidar:
            return
        scan = sample.value
        beams = Beams.of(scan, lidar)
        self.returns = beams.returns.view(float).reshape(-1, 2)
        # A blind scan does not clear the way, except where the user expects open ground.
        is_usable = len(self.returns) or self._setup.guard.blind_timeout is None
        if self._rig.navigates or (self._memory and is_usable):
            if not self.track.samples:
                return
            pose, _ = self.track.at(now - self._age_of(sample, now))
            self._last_view = self.returns, pose
            if is_usable:
                max_range = min(lidar.max_range, scan.range_max)  # in this order, a NaN is passed over
                self._remember(View(beams, max_range, pose, heard))
        self._scan_heard = heard
        if len(self.returns):
            self._return_heard = heard
        self.on_row("scans", scan.as_row(now))

    def _remember(self, view: View) -> None:
        """Add a view to the guard's memory, unless the scan has frozen."""
        if not self._memory:
            return
        is_pose_guessed = view.time - self.pose_heard > self._setup.guard.pose_timeout
        if is_pose_guessed:  # so no later scan may be compared with this one either
            self._scan_check.forget()
        if is_pose_guessed or self._scan_check.is_live(view):
            self._memory = self._memory.with_view(view)

    def _age_of(self, scan: Sample, now: float) -> float:
        """Give a scan's age on the poses' time line (s): by their stamps, or else as a grounding measured."""
        age = now - scan.stamp - self._pose_age
        if scan.stamp and self._last_pose.stamp and abs(age) < _OLDEST_SCAN:
            return max(0.0, age)
        return self._setup.guard.scan_lag or 0.0


def touching(ranges: np.ndarray, rig: Rig) -> Array:
    """Give whether each robot has a return at the edge of its footprint, which stands in for a bumper."""
    if rig.navigates:  # it passes close by things, and one noisy range must not end its trip
        return (ranges < rig.edge + _TOUCHING / 2).sum(axis=-1) >= _TOUCHING_RAYS
    return (ranges < rig.spec.footprint_radius + _TOUCHING).any(axis=-1)
