"""Calls between our nodes, as JSON on two topics.

A service's reply does not cross between all middlewares, so a robot could be enabled while the caller hung.
"""

import json
import uuid
from collections.abc import Callable
from typing import Any

from sim2real.core.topics import Topic, plain
from sim2real.core.transport import Reply, Transport, Unreachable

_PATIENCE = 5.0  # seconds
_REPEAT = 0.25  # seconds


def requests(name: str) -> Topic:
    return plain(f"{name}/request", "String")


def _replies(name: str) -> Topic:
    return plain(f"{name}/reply", "String")


def serve(transport: Transport, name: str, handler: Callable[[Any], Reply]) -> None:
    """Answer calls of `name`. A request that comes again is answered again, and not carried out twice."""
    send = transport.publisher(_replies(name))
    answered = dict[str, Reply]()

    def answer(text: str) -> None:
        key, value = json.loads(text)
        if key not in answered:
            answered[key] = handler(value)
        send(json.dumps([key, answered[key]]))

    transport.subscribe(requests(name), answer)


class Caller:
    def __init__(self, transport: Transport, name: str) -> None:
        self._transport = transport
        self._name = name
        self._replies = dict[str, Reply]()
        self._send = transport.publisher(requests(name))
        transport.subscribe(_replies(name), self._take_reply)

    def call(self, value: Any) -> Reply:
        """Send `value` until it is answered, and give the reply. Raises `Unreachable`."""
        key = uuid.uuid4().hex
        for _ in range(round(_PATIENCE / _REPEAT)):  # until the two ends have found each other
            self._send(json.dumps([key, value]))
            if self._transport.wait_until(lambda: key in self._replies, _REPEAT):
                return self._replies.pop(key)
        raise Unreachable(f"nothing answers on {self._transport.resolve(self._name)}")

    def _take_reply(self, text: str) -> None:
        key, reply = json.loads(text)
        self._replies[key] = Reply(*reply)
