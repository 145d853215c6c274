"""A node on Cyclone DDS alone, which follows ROS 2's conventions for names, types and discovery."""

import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any
from xml.sax.saxutils import quoteattr

from cyclonedds import builtin, core, domain, pub, sub, topic, util
from cyclonedds.core import Policy

from sim2real.core.errors import InputError
from sim2real.core.topics import Fields
from sim2real.transports.ros2 import dds_roster, dds_services, dds_types
from sim2real.transports.ros2.middleware import REPLY_TIME, Endpoint, Middleware, Qos, survived

_PREFIX = "rt"  # of a topic's name in DDS
_REQUESTS = "rq"
_ASKING_AGAIN = 0.1  # seconds
_WAKE = util.duration(seconds=0.1)
_BLOCKING = util.duration(seconds=0.005)
_ANY = core.SampleState.Any | core.ViewState.Any | core.InstanceState.Any
_LOOPBACKS = ("lo", "lo0")
_ON_AN_INTERFACE = "<General><Interfaces><NetworkInterface name={}/></Interfaces></General>"
_ON_LOOPBACK = """
<General><Interfaces><NetworkInterface address="127.0.0.1" multicast="true"/></Interfaces></General>
<Discovery>
  <ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>
  <Peers><Peer address="127.0.0.1"/></Peers>
</Discovery>"""


class DdsNode(Middleware):
    has_octets = False
    """As in `dds_types.carrier`, for the topics that are opened from now on."""

    def __init__(self, name: str, domain_id: int, interface: str | None = None) -> None:
        """`interface` names the network interface to use."""
        if os.environ.get("ROS_DISCOVERY_SERVER"):
            raise InputError("ROS_DISCOVERY_SERVER is set, and only real.ros2.transport: rclpy can reach one")
        try:
            _domain(domain_id, interface)
            about = Policy.Userdata(f"enclave=/;sim2real={name};".encode())
            self._participant = domain.DomainParticipant(domain_id, core.Qos(about))
        except core.DDSException as error:
            raise InputError(f"DDS cannot start: {error}. See CYCLONEDDS_URI, and the network") from error
        self._name = name
        self._closed = threading.Event()
        self._lock = threading.RLock()
        self._waiting = core.WaitSet(self._participant)
        self._served: list[tuple[Any, Callable[[Any], object]]] = []
        self._ours: dict[bool, list[Any]] = {True: [], False: []}  # by whether they publish
        self._theirs: dict[Any, tuple[Any, bool]] = {}
        self._clients: dict[str, tuple[Any, Any]] = {}  # each service's writer and reader
        self._our_kin: dict[Any, str] = {}  # the names of other nodes like this one, by their process's id
        self._roster = dds_roster.Roster()
        self._announced = b""

        self._serve(self._builtin(builtin.BuiltinTopicDcpsParticipant), self._take_process)
        self._serve(self._builtin(builtin.BuiltinTopicDcpsPublication), partial(self._take_endpoint, True))
        self._serve(self._builtin(builtin.BuiltinTopicDcpsSubscription), partial(self._take_endpoint, False))
        roster = dds_roster.TOPIC, dds_roster.KIND
        self._roster_writer = self._open(pub.DataWriter, *roster, Qos(True, latched=True, depth=1))
        self._serve(
            self._open(sub.DataReader, *roster, Qos(True, latched=True, depth=100)), self._take_roster
        )
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def writer(self, topic: str, kind: str, qos: Qos) -> Callable[[Fields], None]:
        write = self.raw_writer(topic, kind, qos)
        return lambda fields: write(dds_types.encoded(kind, fields))

    def raw_writer(self, topic: str, kind: str, qos: Qos) -> Callable[[bytes], None]:
        """As `writer`, for messages that are already encoded."""
        writer = self._open(pub.DataWriter, _PREFIX + topic, kind, qos)
        self._note(writer, publishes=True)
        return partial(self._write, writer)

    def poller(self, topic: str, kind: str) -> Callable[[], Any]:
        """Each call gives the newest message that another node has sent since the last call, or None."""
        qos = Qos(reliable=False, depth=1)
        reader = self._open(sub.DataReader, _PREFIX + topic, kind, qos, Policy.IgnoreLocal.Participant)

        def poll() -> Any:
            samples = [each for each in reader.take() if each.sample_info.valid_data]
            return dds_types.decoded(kind, samples[0].cdr) if samples else None

        return poll

    def reader(self, topic: str, kind: str, qos: Qos, callback: Callable[[Any], object]) -> None:
        def take(sample: Any) -> None:
            if sample.sample_info.valid_data:
                survived(topic, lambda data: callback(dds_types.decoded(kind, data)), sample.cdr)

        reader = self._open(sub.DataReader, _PREFIX + topic, kind, qos)
        self._serve(reader, take)
        self._note(reader, publishes=False)

    def endpoints(self, topic: str | None = None) -> list[Endpoint]:
        return [
            self._endpoint(found, publishes)
            for found, publishes in list(self._theirs.values())
            if (found.topic_name == _PREFIX + topic if topic else found.topic_name.startswith(_PREFIX))
        ]

    def services(self) -> list[str]:
        return list(self._servers())

    def call(self, service: str, kind: str, request: Fields) -> Any:
        server = self._servers().get(service)
        if not server:
            return None
        dds_services.stores()
        if service not in self._clients:
            self._clients[service] = (
                self._open(pub.DataWriter, f"{_REQUESTS}{service}Request", f"{kind}_Request", Qos(True)),
                self._open(sub.DataReader, f"rr{service}Reply", f"{kind}_Response", Qos(True)),
            )
        writer, reader = self._clients[service]
        header = os.urandom(dds_services.HEADER_SIZE) if dds_services.wants_header(server) else b""
        data = dds_services.with_header(dds_types.encoded(f"{kind}_Request", request), header)
        reader.take(100)
        for _ in range(round(REPLY_TIME / _ASKING_AGAIN)):  # until the two ends have found each other
            self._write(writer, data)
            time.sleep(_ASKING_AGAIN)
            replies = [each.cdr for each in reader.take(100) if each.sample_info.valid_data]
            for each in replies:
                reply = dds_services.reply_in(each, header, f"{kind}_Response")
                if reply:
                    return reply
        return None

    def _servers(self) -> dict[str, bytes]:
        """The id of each service's process."""
        return {
            found.topic_name.removeprefix(_REQUESTS).removesuffix("Request"): found.participant_key.bytes
            for found, publishes in list(self._theirs.values())
            if found.topic_name.startswith(_REQUESTS) and not publishes
        }

    def close(self) -> None:
        self._closed.set()
        self._waiting.set_trigger(True)
        self._thread.join()
        with self._lock:
            self._participant.__del__()  # the binding's only way to delete it, and all that it holds

    def _open(self, end: Any, name: str, kind: str, qos: Qos, *more: Any) -> Any:
        policies = core.Qos(
            *more,
            Policy.Reliability.Reliable(_BLOCKING) if qos.reliable else Policy.Reliability.BestEffort,
            Policy.Durability.TransientLocal if qos.latched else Policy.Durability.Volatile,
            Policy.History.KeepLast(qos.depth),
            Policy.DataRepresentation(use_cdrv0_representation=True),
            Policy.Userdata(f"typehash={dds_types.type_hash(kind)};".encode()),
        )
        with self._lock:
            return end(
                self._participant,
                topic.Topic(self._participant, name, dds_types.carrier(kind, self.has_octets)),
                policies,
            )

    def _builtin(self, which: Any) -> Any:
        return builtin.BuiltinDataReader(self._participant, which)

    def _write(self, writer: Any, data: bytes) -> None:
        with self._lock, suppress(core.DDSException):  # a hung subscriber must not hang us
            if not self._closed.is_set():
                writer.write(writer.data_type(data))

    def _serve(self, reader: Any, take: Callable[[Any], object]) -> None:
        with self._lock:
            unread = core.ReadCondition(reader, _ANY)
            self._served = [*self._served, (unread, take)]  # a new list, since `_spin` may be in the old one
            self._waiting.attach(unread)

    def _spin(self) -> None:
        while not self._closed.is_set():
            self._waiting.wait(_WAKE)
            for unread, take in self._served:
                for sample in unread.reader.take(100) if unread.triggered else ():
                    take(sample)

    def _note(self, end: Any, publishes: bool) -> None:
        self._ours[publishes].append(end)
        self._announce()

    def _announce(self) -> None:
        with self._lock:
            readers, writers = ([end.guid.bytes for end in self._ours[side]] for side in (False, True))
            entry = self._roster.entry(self._name, self._participant.guid.bytes, readers, writers)
            if entry and entry != self._announced:
                self._announced = entry
                self._write(self._roster_writer, entry)

    def _take_roster(self, sample: Any) -> None:
        if sample.sample_info.valid_data:
            self._roster.take(sample.cdr)
            self._announce()

    def _take_process(self, found: Any) -> None:
        about = found.sample_info.valid_data and found.qos[Policy.Userdata]
        name = about and re.search(rb"sim2real=([\w/]+);", about.data)
        if name:
            self._our_kin[found.key] = name[1].decode()

    def _take_endpoint(self, publishes: bool, found: Any) -> None:
        info = found.sample_info
        is_of_ros = info.valid_data and found.topic_name.startswith((f"{_PREFIX}/", f"{_REQUESTS}/"))
        if info.instance_state != core.InstanceState.Alive:
            self._theirs.pop(info.instance_handle, None)
        elif is_of_ros and found.participant_key != self._participant.guid:
            self._theirs[info.instance_handle] = found, publishes

    def _endpoint(self, found: Any, publishes: bool) -> Endpoint:
        qos = found.qos
        node = self._our_kin.get(found.participant_key) or self._roster.nodes.get(found.key.bytes)
        deadline = qos[Policy.Deadline]
        return Endpoint(
            node or "a node with no name",
            found.topic_name.removeprefix(_PREFIX),
            dds_types.kind_of(found.type_name),
            publishes,
            reliable=qos[Policy.Reliability] != Policy.Reliability.BestEffort,
            latched=qos[Policy.Durability] not in (None, Policy.Durability.Volatile),
            has_deadline=bool(deadline) and deadline.deadline < util.duration(weeks=52),
        )


@cache
def _domain(number: int, interface: str | None) -> Any:
    """Open a DDS domain: on loopback where ROS's own variables ask for that, unless an interface is named."""
    reach = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    is_local = os.environ.get("ROS_LOCALHOST_ONLY") == "1" or reach in ("LOCALHOST", "OFF")
    network = _ON_LOOPBACK if is_local else ""
    if interface:
        network = _ON_LOOPBACK if interface in _LOOPBACKS else _ON_AN_INTERFACE.format(quoteattr(interface))
    parts = network, os.environ.get("CYCLONEDDS_URI")
    return domain.Domain(number, ",".join(filter(None, parts)).strip())
