"""A driver as a node: it passes commands on, and publishes what it reads."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from sim2real.core.timeouts import OnOwnThread, OnThisThread
from sim2real.core.topics import Sample
from sim2real.safety.link import Link
from sim2real.safety.rules import Command, command_from
from sim2real.transports.drivers.bus import Bus
from sim2real.transports.drivers.driver import DriverFailed, DriverSource, SupervisedDriver

_POLL = 0.01  # seconds between reads, in real time
_SLOWEST_SENSOR = 0.3  # seconds; a sample that repeats for longer is of a robot at rest
_JUMP = 0.05  # m or rad between two readings of one moment, which no sensor's noise explains
_SIMULATED_CALL = 10.0  # seconds that a simulator may think for


class DriverPort:
    """Joins a driver to a bus. Any failure becomes the bus's fault, and from then on it only sends."""

    def __init__(self, source: DriverSource, link: Link, bus: Bus, drives: bool) -> None:
        """Open the driver. Unless it `drives`, it only listens."""
        self._drives = drives
        self._link = link
        self._bus = bus
        self._streams = link.streams() | link.optional_streams()
        if bus.real_time:  # a hang is found a little before the pose is missed, so the stop names its cause
            timeout = 0.9 * link.timeout(link.motion_stream)
            self._driver = SupervisedDriver(source, link.rig, OnOwnThread(), timeout)
        else:
            self._driver = SupervisedDriver(source, link.rig, OnThisThread(), _SIMULATED_CALL)
        self._unsent: SimpleQueue[tuple[Command, bool]] = SimpleQueue()
        self._last: dict[str, tuple[bytes, float]] = {}  # each stream's numbers, and when they changed
        self._image = np.zeros(0)
        self._closing = threading.Event()
        self._polling = threading.Thread(target=self._poll, daemon=True)
        self.delivered = True
        """Whether the robot has surely taken the last command."""
        self._is_damping = False
        with ExitStack() as on_failure:
            on_failure.callback(self._driver.close)
            self.problems = [str(each) for each in self._driver.prepare("problems") or ()]
            """Why the robot must not be driven, by the driver's word."""
            if drives:
                self._take_control(source)
            on_failure.pop_all()
        if bus.real_time:
            self._polling.start()

    def _take_control(self, source: DriverSource) -> None:
        if self.problems:
            raise DriverFailed("\n- ".join(["nothing moved, since the robot is not ready:", *self.problems]))
        self._driver.prepare("take_control")
        damping = self._link.damping()
        if damping and source.can_damp:
            self._bus.subscribe(damping, self._take_damping)
        self._bus.subscribe(
            self._link.command(), lambda command: self._unsent.put((command, self._is_damping))
        )

    def advance(self, seconds: float) -> None:
        """Advance a simulated robot, under the newest command."""
        self._send()
        if not self._bus.fault:
            with self._as_fault():
                self._driver.call("advance", seconds)

    def reset(self) -> bool:
        """Call a simulated robot's `reset`, and say whether that moved the robot itself."""
        self._send()  # afterwards, the last command could pull it back to where it was
        with self._as_fault():
            self._driver.call("reset")
            samples = self._driver.call("read")
            return isinstance(samples, Mapping) and any(
                self._has_jumped(stream, samples.get(stream))
                for stream in (self._link.motion_stream, "orientation")
            )
        return False

    def _has_jumped(self, stream: str, value: Any) -> bool:
        if value is None or stream not in self._last:
            return False
        return not np.allclose(np.ravel(value), np.frombuffer(self._last[stream][0]), rtol=0, atol=_JUMP)

    def read(self) -> None:
        if self._bus.fault:
            return
        with self._as_fault():
            samples = self._driver.call("read")
            if not isinstance(samples, Mapping | None):
                raise DriverFailed(
                    f"the driver's read gave a {type(samples).__name__}, and should give a dict"
                )
            for stream, value in dict(samples or {}).items():  # a thread of the driver's may be adding to it
                if value is not None:
                    self._publish(stream, value)

    def close(self) -> None:
        """Send the guard's last command, which is a stop, and close the driver. Raises any new fault."""
        known = self._bus.fault
        self._closing.set()
        if self._polling.is_alive():
            self._polling.join()
        self._send()
        with self._as_fault():
            self._driver.close()
        if self._bus.fault != known:
            raise DriverFailed(self._bus.fault)

    def _take_damping(self, is_damping: bool) -> None:
        self._is_damping = is_damping

    def _poll(self) -> None:
        while not self._closing.is_set():
            self._send(patience=_POLL)
            self.read()

    def _send(self, patience: float = 0) -> None:
        """Send the newest command, if there is one or it comes within `patience` seconds."""
        try:
            command, is_damping = self._unsent.get(timeout=patience)
        except Empty:
            return
        while not self._unsent.empty():
            command, is_damping = self._unsent.get()
        self.delivered = False
        with self._as_fault():
            self._driver.command(command, is_damping, self._link.has_speeds)
            self.delivered = True

    def _publish(self, stream: str, value: Any) -> None:
        try:
            if stream == "e_stop":
                self._bus.publish(self._link.e_stop().name, bool(value))
            elif stream == "buttons":
                self._bus.publish(self._link.joy().name, list(value))
            elif stream == "command" and not self._drives:
                command = np.array(value, float).reshape(len(self._link.rig.channels))
                self._bus.publish(self._link.command().name, command_from(command))
            elif stream == "image" and stream in self._streams:
                self._publish_image(np.asarray(value))
            elif stream in self._link.own_streams:
                topic = self._link.own_streams[stream].as_topic(stream)
                self._bus.publish(topic.name, Sample(np.array(value, float).ravel()))
            elif stream in self._streams:
                self._publish_sample(stream, np.array(value, float))
        except Exception as error:  # a value of the driver's own type may raise anything
            raise DriverFailed(f"the driver's '{stream}' cannot be used: {error}") from error

    def _publish_sample(self, stream: str, numbers: np.ndarray) -> None:
        """Publish a reading that is news. The motion is stamped, as it may wait in the program's pipe."""
        if self._is_news(stream, numbers):
            stamp = self._bus.now() if self._bus.real_time and stream == self._link.motion_stream else 0.0
            self._bus.publish(
                self._streams[stream].name, Sample(self._link.from_driver(stream, numbers), stamp)
            )

    def _publish_image(self, image: np.ndarray) -> None:
        """Publish an image if it is new. A driver repeats its newest until there is another."""
        if image.dtype != np.uint8 or image.shape[2:] not in ((), (3,)) or image.ndim < 2:
            raise ValueError(
                f"it is {image.shape} of {image.dtype}, and not a grey or a colour image of bytes"
            )
        if not np.array_equal(image, self._image):
            self._image = image.copy()
            self._bus.publish(self._streams["image"].name, self._image)

    def _is_news(self, stream: str, numbers: np.ndarray) -> bool:
        """Whether to publish a reading: it has changed, or has repeated for as long as a robot at rest would.

        With no stamps, a repeat may also be of a slow sensor, or of one that froze.
        """
        now = self._bus.monotonic()
        content = numbers.tobytes()
        last, changed_at = self._last.get(stream, (None, now))
        if content != last:
            self._last[stream] = content, now
            return True
        if not self._bus.real_time:
            return True
        return now - changed_at > min(_SLOWEST_SENSOR, self._link.timeout(stream) / 2)

    @contextmanager
    def _as_fault(self) -> Iterator[None]:
        """Turn any failure into the bus's fault. The polling thread must live on, to send the stop."""
        try:
            yield
        except DriverFailed as failure:
            self._bus.fault = self._bus.fault or str(failure)
        except Exception as error:
            self._bus.fault = self._bus.fault or f"the driver's readings cannot be used: {error!r}"
