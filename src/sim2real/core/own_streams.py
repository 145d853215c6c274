"""A sensor that only a user's own task reads, such as a charging contact: its settings, and its topic."""

from operator import attrgetter
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from sim2real.core.section import Section
from sim2real.core.topics import Fields, Sample, Topic


class OwnStream(Section):
    """A [sensor of your own](your-own-task.md#a-sensor-of-your-own), under the name that the task and a
    driver's `read` give it."""

    topic: str | None = None
    """On ROS. Unset, its name."""
    type: str = Field(default="std_msgs/Bool", pattern=r"^\w+/\w+$")
    """Of that topic's messages."""
    fields: tuple[str, ...] = Field(default=("data",), min_length=1)
    """Those of a message that hold its numbers, in order, such as `pose.position.x`."""
    timeout: PositiveFloat = 1.0
    """The robot is stopped after this much silence (s)."""

    def as_topic(self, name: str) -> Topic:
        """Its topic, whose samples hold a row of numbers; or a sentence, if a message lacks a field."""
        return Topic(self.topic or name, (self.type,), self._encode, self._decode)

    def _decode(self, message: Any) -> Sample:
        try:
            return Sample(np.hstack([attrgetter(field)(message) for field in self.fields]).astype(float))
        except (AttributeError, TypeError, ValueError) as error:
            return Sample(f"its fields hold no numbers: {error}")

    def _encode(self, sample: Sample) -> Fields:
        numbers = [self._typed(number) for number in np.ravel(sample.value)]
        values = [numbers] if self.type.endswith("Array") else numbers
        message: Fields = {}
        for field, value in zip(self.fields, values, strict=True):
            *path, last = field.split(".")
            inner = message
            for name in path:
                inner = inner.setdefault(name, {})
            inner[last] = value
        return message

    def _typed(self, number: float) -> float:
        if self.type.endswith("Bool"):
            return bool(number)
        return int(number) if "Int" in self.type else float(number)
