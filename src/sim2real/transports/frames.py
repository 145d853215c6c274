"""tf, as it arrives."""

from collections.abc import Callable
from typing import Any

from sim2real.core.frames import TYPES, FrameTree, plain
from sim2real.core.topics import Topic
from sim2real.core.transport import Transport
from sim2real.transports.graph import Graph

MOVING = Topic("/tf", TYPES[:1], decode=lambda tf: tf.transforms)
STATIC = MOVING._replace(name="/tf_static", latched=True)


class LiveFrames(FrameTree):
    """A tree of frames that follows tf. It stays empty on a transport that has none."""

    def __init__(self, transport: Transport) -> None:
        super().__init__()
        self.expected = isinstance(transport, Graph)
        self.on_moved: Callable[[str], None] = lambda child: None
        """Is given the child of each transform that is not static."""
        if self.expected:
            transport.subscribe(STATIC, self.add)
            transport.subscribe(MOVING, self._add_moving)

    def _add_moving(self, transforms: list[Any]) -> None:
        self.add(transforms)
        for each in transforms:
            self.on_moved(plain(each.child_frame_id))
