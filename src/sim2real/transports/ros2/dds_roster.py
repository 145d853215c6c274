"""`ros_discovery_info`, on which each process says which nodes it holds.

Its ids have 24 bytes up to Humble and 16 since, and a message with the wrong size makes other nodes raise
errors. So ours is sent only once another's has shown the size.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from rosbags.typesys import Stores

from sim2real.logs.bags import message_types

TOPIC = "ros_discovery_info"
KIND = "rmw_dds_common/ParticipantEntitiesInfo"
_PACKAGE = "rmw_dds_common/msg"
_INFO = f"{_PACKAGE}/ParticipantEntitiesInfo"
_BY_ID_SIZE = {24: Stores.ROS2_HUMBLE, 16: Stores.ROS2_JAZZY}


class Roster:
    def __init__(self) -> None:
        self.nodes: dict[bytes, str] = {}
        """By the id of each of their endpoints."""
        self._sizes: set[int] = set()

    def take(self, data: bytes) -> None:
        for size, distribution in _BY_ID_SIZE.items():
            types = message_types(distribution)
            with suppress(Exception):  # the wrong size fails in any way
                info: Any = types.deserialize_cdr(data, _INFO)
                if len(types.serialize_cdr(info, _INFO)) + 4 <= len(data):
                    continue
                self._sizes.add(size)
                for node in info.node_entities_info_seq:
                    name = f"{node.node_namespace.rstrip('/')}/{node.node_name}"
                    ids = node.reader_gid_seq + node.writer_gid_seq
                    self.nodes |= {each.data.tobytes()[:16]: name for each in ids}
                return

    def entry(self, name: str, process: bytes, readers: list[bytes], writers: list[bytes]) -> bytes | None:
        """Our own message for the topic; or None, if the others have shown no size of id, or both."""
        if len(self._sizes) != 1:
            return None
        (size,) = self._sizes
        store = message_types(_BY_ID_SIZE[size])
        namespace, _, own = name.rpartition("/")

        def ids(*guids: bytes) -> list[Any]:
            padded = (np.frombuffer(guid.ljust(size, b"\0"), np.uint8) for guid in guids)
            return list(map(store.types[f"{_PACKAGE}/Gid"], padded))

        node = store.types[f"{_PACKAGE}/NodeEntitiesInfo"](
            namespace or "/", own, ids(*readers), ids(*writers)
        )
        return bytes(store.serialize_cdr(store.types[_INFO](*ids(process), [node]), _INFO))
