"""A robot's joint positions as they arrive, and the commands that it was lately sent."""

import math
import threading
from collections import deque

import numpy as np

from sim2real.core.robot import State
from sim2real.core.topics import Sample, Topic
from sim2real.core.transport import Transport
from sim2real.jointed.live import faults
from sim2real.jointed.live.agreement import Agreement
from sim2real.jointed.live.rules import JointedRules
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.state import JointState
from sim2real.logs.stream import Stream
from sim2real.safety.freshness import Freshness
from sim2real.safety.link import Findings, Sensors
from sim2real.safety.rules import Command

_KEPT = 0.25  # seconds of positions
_LAPSE = 1.0  # seconds after which our last command no longer holds, and after which motion is eased in again


class JointedSensors(Sensors):
    """Keeps the last moments of the joints' positions. Each joint may have a publisher of its own."""

    anchored = True  # joints count from their own zeros

    def __init__(self, rules: JointedRules, joint_states: Topic, transport: Transport) -> None:
        self._rules = rules
        self._rig = rules.rig
        self._topic = joint_states
        self._transport = transport
        self._lock = threading.RLock()
        self._positions = np.zeros(len(rules.rig.channels))
        self._heard = np.full(len(rules.rig.channels), -math.inf)
        self._freshness = {name: Freshness(transport.shared_clock) for name in rules.rig.tree.names}
        self._track: deque[np.ndarray] = deque()  # rows of a time and the positions
        self._tracked_at = -math.inf  # when its last row came
        self._sent: deque[tuple[float, np.ndarray]] = deque()
        self._moved_at = -math.inf
        self._set_off = -math.inf
        self._agreement = Agreement(rules.rig, rules.speeds)
        self._setpoint: Command = ()
        self._first_jump = ""
        self._others: set[str] = set()
        transport.subscribe(joint_states, self._take)

    def anchor(self) -> None: ...

    def note(self, command: Command, moving: bool) -> None:
        now = self._transport.monotonic()
        with self._lock:
            if moving:
                self._set_off = now if now - self._moved_at > _LAPSE else self._set_off
                self._moved_at = now
            self._sent.append((now, np.array(command)))
            while len(self._sent) > 1 and self._sent[1][0] < now - self._rules.tracking_time:
                self._sent.popleft()

    def note_setpoint(self, setpoint: Command) -> None:
        self._setpoint = setpoint

    @property
    def heard_at(self) -> float:
        """When every joint had last been heard, by the transport's monotonic clock."""
        return float(self._heard.min())

    def rate(self) -> float:
        """At which the joint states have lately come (Hz), or 0."""
        with self._lock:
            seconds = self._track[-1][0] - self._track[0][0] if self._track else 0
            return (len(self._track) - 1) / seconds if seconds else 0.0

    def state(self, time: float) -> State:
        around = self.surroundings()
        command = self._rig.first_command(around.positions) if around.last is None else around.last
        positions, velocities, commands = np.array(
            [[around.positions], [around.velocities], [command]], np.float32
        )
        return JointState(positions, velocities, commands, np.zeros((1, 0, 7), np.float32))

    def surroundings(self) -> Surroundings:
        now = self._transport.monotonic()
        with self._lock:
            if self._sent and now - self._sent[-1][0] > _LAPSE:  # someone else may since have moved it
                self._sent.clear()
            velocities = self._velocities()
            return Surroundings(
                positions=self._positions,
                velocities=velocities,
                silence=now - self.heard_at,
                last=self._sent[-1][1] if self._sent else None,
                under_way=now - self._set_off if now - self._moved_at < _LAPSE else 0.0,
                tracking_errors=self._tracking_errors(velocities),
                disagreement=self._agreement.disagreement,
                setpoint=self._setpoint,
            )

    def at_rest(self) -> bool:
        with self._lock:
            return bool(self._track) and bool(
                (np.ptp(self._track, axis=0)[1:] < faults.AT_REST * _KEPT * self._rig.radian).all()
            )

    def forget(self) -> None:
        """Nothing that it keeps is misleading after a pause."""

    def start_over(self) -> None:
        with self._lock:
            self._agreement = Agreement(self._rig, self._rules.speeds)
            self._track.clear()
            self._sent.clear()

    def heard_since(self, moment: float) -> bool:
        return self.heard_at > moment and not self._agreement.disagreement

    def retreat(self) -> Command | None:
        return None

    def findings(self) -> Findings:
        names = np.array(self._rig.tree.names)
        found = Findings([], [], [])
        silent = names[np.isinf(self._heard)]
        misreading = faults.misreading(self._rules.rig, self._positions)
        if len(silent):
            others = f". It names {', '.join(sorted(self._others))}" if self._others else ""
            found.problems.append(f"{self._topic.name} gives no position of {', '.join(silent)}{others}")
        elif misreading:
            found.problems.append(misreading)
        elif self._first_jump:
            found.problems.append(self._first_jump)
        return found

    def _tracking_errors(self, velocities: np.ndarray) -> np.ndarray:
        """A sample that is old says nothing of the newest commands."""
        is_old = self._transport.monotonic() - self.heard_at > self._rules.settings.tracking_time / 2
        if not self._sent or is_old:
            return np.zeros_like(velocities)
        told = np.array([command for _, command in self._sent])
        return self._rules.tracking_errors(told, self._positions, velocities)

    def _velocities(self) -> np.ndarray:
        """Over the period up to the newest sample. An old one shows a robot at rest, or a fault."""
        if not self._track or self._transport.now() - self._tracked_at > max(3 * self._rig.period, 0.1):
            return 0 * self._positions
        rows = np.array(self._track)
        before, after = Stream(rows[:, 0], rows[:, 1:]).at(rows[-1, 0] - np.array([self._rig.period, 0]))
        return (after - before) / self._rig.period

    def _take(self, sample: Sample) -> None:
        now = self._transport.now()
        rig = self._rig
        said = np.array([sample.value.get(name, math.nan) for name in rig.tree.names])
        is_news = np.array(
            [
                math.isfinite(each) and self._freshness[name].is_news(sample.stamp, now)
                for name, each in zip(rig.tree.names, said, strict=True)
            ]
        )
        self._others |= sample.value.keys() - rig.tree.names
        if not is_news.any():
            return  # which counts as silence
        with self._lock:
            may_wrap = rig.turns_freely if rig.control == "position" else ~rig.tree.column("slides")
            wraps = np.isfinite(self._heard) & may_wrap
            said -= wraps * math.tau * np.round((said - self._positions) / math.tau)
            heard = self._transport.monotonic()
            self._heard = np.where(is_news, heard, self._heard)
            self._agreement.take(said, is_news, sample.stamp, heard, is_driven=bool(self._sent))
            if self._agreement.has_jumped:
                self._first_jump = self._first_jump or self._agreement.disagreement
                self._track.clear()
                return
            if (said != self._positions)[is_news].any():
                self.changed_at = heard
            self._positions = np.where(is_news, said, self._positions)
            if np.isinf(self._heard).any():
                return
            moment = self._freshness[rig.tree.names[is_news.argmax()]].time_of(sample.stamp, now)
            row = self._extend_track(moment)
            self._tracked_at = now
        self.on_row("joints", row)

    def _extend_track(self, moment: float) -> np.ndarray:
        """Add the positions as a row, and give it. A late publisher's follows those that overtook it."""
        track = self._track
        if track and not self._transport.shared_clock:
            moment = max(moment, track[-1][0])
        track.append(np.append(moment, self._positions))
        while len(track) > 2 and track[1][0] < moment - _KEPT:
            track.popleft()
        return track[-1]
