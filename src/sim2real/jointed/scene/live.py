"""A live arm's target and objects as they arrive: from a driver, from topics or tf, or from a camera."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sim2real.core.frames import plain
from sim2real.core.topics import Sample
from sim2real.core.transport import Transport
from sim2real.jointed.model.parts import BASE
from sim2real.jointed.rig import JointRig
from sim2real.jointed.scene import poses
from sim2real.jointed.scene.poses import TARGET
from sim2real.jointed.settings import GuardSettings, Topics
from sim2real.safety.freshness import Freshness
from sim2real.safety.link import Findings
from sim2real.transports.frames import LiveFrames

_NOISY = 2e-4  # metres; such a tracker repeats a pose only if it has frozen
_JUMP = 5.0  # standard deviations, by which a noisy target has moved
_AVERAGED = 15  # of its last poses, at most


def sources(topics: Topics, count: int) -> dict[int, str]:
    """The topic or the frame of the target, and of each of so many objects."""
    usual = [f"object_{1 + number}" if number else "object" for number in range(count)]
    return dict(enumerate([*topics.objects, *usual[len(topics.objects) :]][:count])) | {TARGET: topics.target}


class Scene:
    """Keeps the newest pose of each, in the base's frame."""

    def __init__(
        self,
        rig: JointRig,
        topics: Topics,
        guard: GuardSettings,
        transport: Transport,
        on_row: Callable[[str, np.ndarray], None],
    ) -> None:
        """`on_row` is given each row that a log should hold."""
        self._rig = rig
        self._transport = transport
        self._on_row = on_row
        self._sources = sources(topics, len(rig.objects))
        self._timeouts = dict.fromkeys(self._sources, guard.object_timeout)
        self._timeouts[TARGET] = guard.target_timeout or math.inf
        self._heard = dict.fromkeys(self._sources, -math.inf)
        self._freshness = {number: Freshness(transport.shared_clock) for number in self._sources}
        self._poses = {number: poses.from_driver(np.zeros(3), 1)[0] for number in self._sources}
        self._targets: list[np.ndarray] = []
        self._hindrance = ""
        self.noise: dict[str, float] = {}
        """`object_noise` and `target_noise`, where a grounding has measured them."""
        self._base = topics.base_frame or next(
            (name for name, at in rig.tree.frames.items() if at.body == BASE), ""
        )
        self._frames: LiveFrames | None = None
        if topics.base_frame or any(name.startswith(poses.IN_TF) for name in self._sources.values()):
            self._frames = LiveFrames(transport)
            self._frames.on_moved = self._take_frame
        for number, name in self._sources.items():
            if not name.startswith(poses.IN_TF):
                transport.subscribe(poses.topic(name), partial(self._take_sample, number))

    @property
    def objects(self) -> np.ndarray:
        """As a state has them, for a batch of one."""
        rows = [self._poses[number][poses.TO_OURS] for number in range(len(self._rig.objects))]
        return np.array(rows, np.float32).reshape(1, -1, 7)

    @property
    def target(self) -> np.ndarray | None:
        """None until one is given. A noisy one is averaged while it stays put."""
        targets = self._targets
        return np.mean(targets, axis=0) if targets else None

    def lost(self, of_objects: bool = True, of_target: bool = False) -> str:
        """Why the arm must hold still; or nothing. A target that has once been given always counts."""
        numbers = list(range(len(self._rig.objects))) if of_objects else []
        if of_target or self._targets:
            numbers.append(TARGET)
        for number in numbers:
            if self._heard[number] == -math.inf or self._silence(number) > self._timeouts[number]:
                return f"{name_of(number)} is not seen ({self._hindrance or self._hint(number)})"
        return ""

    def findings(self) -> Findings:
        """A robot can be recorded without them, so what is not seen is only warned of."""
        lost = self.lost()
        seen = [number for number, heard in self._heard.items() if heard > -math.inf]
        facts = [
            "{} is at ({:.3f}, {:.3f}, {:.3f}) m".format(name_of(each), *self._poses[each][:3])
            for each in seen
        ]
        return Findings([], [f"A policy would hold still, since {lost}."] if lost else [], facts)

    def close(self) -> None: ...

    def _hint(self, number: int) -> str:
        stream = "target" if number == TARGET else "objects"
        return f"it comes as a driver's '{stream}', or on {self._sources[number]}"

    def _silence(self, number: int) -> float:
        return self._transport.monotonic() - self._heard[number]

    def _take_sample(self, first: int, sample: Sample) -> None:
        """A driver's `objects` all come at once, on the first one's topic."""
        if not self._freshness[first].is_news(sample.stamp, self._transport.now()):
            return
        frame = plain(sample.frame)
        for number, pose in enumerate(sample.value, first):
            if frame in ("", plain(self._base)):
                self._take(number, pose)
            elif np.isfinite(pose).all():
                self._take_within(number, frame, poses.as_place(pose))

    def _take_frame(self, child: str) -> None:
        for number, name in self._sources.items():
            if name.startswith(poses.IN_TF) and plain(name.removeprefix(poses.IN_TF)) == child:
                self._take_within(number, child, np.eye(4))

    def _take_within(self, number: int, frame: str, place: np.ndarray) -> None:
        of_frame = self._frames.place(frame, within=self._base) if self._frames else None
        if of_frame is None:
            self._hindrance = (
                f"nothing joins the frame '{frame}' to '{self._base}'; see real.topics.base_frame"
            )
        else:
            self._take(number, poses.of_place(of_frame @ place))

    def _take(self, number: int, pose: np.ndarray) -> None:
        """What is not finite counts as silence."""
        noise = self.noise.get("target_noise" if number == TARGET else "object_noise", 0.0)
        if not np.isfinite(pose).all() or (noise > _NOISY and (pose == self._poses[number]).all()):
            return
        self._poses[number] = pose
        self._heard[number] = self._transport.monotonic()
        self._hindrance = ""
        if number == TARGET:
            has_stayed = self._targets and math.dist(pose[:3], self._targets[-1]) < _JUMP * 2**0.5 * noise
            self._targets = [*(self._targets[1 - _AVERAGED :] if has_stayed else []), pose[:3]]
            self._on_row("target", np.append(self._transport.now(), pose))
        else:
            self._on_row("objects", np.hstack([self._transport.now(), number, pose]))


def name_of(number: int) -> str:
    return "the target" if number == TARGET else f"object {1 + number}"
