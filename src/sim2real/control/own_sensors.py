"""A live robot's streams that only its task reads."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from sim2real.core.own_streams import OwnStream
from sim2real.core.topics import Sample
from sim2real.core.transport import Transport


def log_name(stream: str) -> str:
    """A stream's name in a log, which sets it apart from those that every log has."""
    return f"stream_{stream}"


class OwnSensors:
    """Subscribes to `real.streams`, and keeps the newest sample of each."""

    def __init__(
        self,
        streams: Mapping[str, OwnStream],
        transport: Transport,
        on_row: Callable[[str, np.ndarray], None] = lambda stream, row: None,
    ) -> None:
        """`on_row` is given each row that a log should hold."""
        self._streams = streams
        self._transport = transport
        self._on_row = on_row
        self._heard = dict.fromkeys(streams, -math.inf)
        self._unreadable: dict[str, str] = {}
        self.newest: dict[str, np.ndarray] = {}
        """(1, width) arrays."""
        for name, stream in streams.items():
            transport.subscribe(stream.as_topic(name), partial(self._take, name))

    def complaint(self) -> str:
        """A sentence on the first stream that has been silent for too long; or nothing."""
        for name, stream in self._streams.items():
            if self._transport.monotonic() - self._heard[name] > stream.timeout:
                why = self._unreadable.get(name, f"real.streams.{name}.timeout is {stream.timeout:g} s")
                return f"the stream '{name}' is silent ({why})"
        return ""

    def _take(self, name: str, sample: Sample) -> None:
        """Keep a sample. One that is not finite counts as silence."""
        if isinstance(sample.value, str):
            self._unreadable[name] = sample.value
        elif np.isfinite(sample.value).all():
            self.newest[name] = sample.value[None].astype(np.float32)
            self._heard[name] = self._transport.monotonic()
            self._on_row(log_name(name), np.append(self._transport.now(), sample.value))
