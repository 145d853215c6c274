"""The watch on the guard, against a scripted clock. The contract tests kill a real guard."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import sim2real
from sim2real.control import live_robot
from sim2real.core.topics import GUARD, Level, Status
from sim2real.core.transport import Unreachable
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.legged.robot import LiveLegs
from sim2real.safety.client import GuardClient, GuardLost
from sim2real.safety.settings import GuardSettings


def watched(looks, heard_at):
    """A client that has looked at those times (ms), and heard the guard at some of them."""
    transport, looks = Mock(real_time=False, fault=""), iter(looks)
    link = Mock(guard=GuardSettings(guard_timeout=0.15))
    client = GuardClient(link, transport, False, lambda: (0.0, 0.0))
    _, hear = transport.subscribe.call_args.args

    def wait(_):
        if (now := next(looks, None)) is None:
            return True
        transport.monotonic.return_value = now / 1000
        if now in heard_at:
            hear(Status(Level.OK, GUARD, "driving"))
        return False

    transport.monotonic.return_value, client._closed = 0.0, SimpleNamespace(wait=wait)
    client._watch()
    return client


def test_a_program_that_stood_still_has_time_to_hear_the_guard_again():
    watched([0, *range(500, 700, 10)], heard_at={0, 600}).check()


@pytest.mark.parametrize("looks", [range(0, 180, 10), [0, *range(500, 670, 10)], range(0, 1000, 300)])
def test_a_silent_guard_is_lost_however_the_program_stalls(looks):
    with pytest.raises(GuardLost, match="went silent"):
        watched(looks, heard_at={0}).check()


def test_a_guard_that_vanishes_before_its_silence_shows_is_lost_too():
    client = watched([0], heard_at={0})
    client._transport.set_switch.side_effect = Unreachable("nothing answers")
    with pytest.raises(GuardLost, match="cannot be reached: nothing answers"):
        client.hand_to_operator("an episode has ended")


def test_the_link_that_a_guard_is_sent_shares_no_cache_with_the_sensors_threads(monkeypatch):
    link = embodiment_of(sim2real.load_config("a1", {"real.backend": "ros"})).link()
    monkeypatch.setattr(type(link), "sensors", Mock())
    monkeypatch.setattr(live_robot, "GuardClient", Mock())
    LiveLegs(link, Mock(real_time=True), True)
    sent, *_ = live_robot.GuardClient.call_args.args
    assert sent.rig is not link.rig
    assert sent.rig.channels == link.rig.channels
