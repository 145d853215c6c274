"""A failure anywhere between the guard and the driver still lets the stop through."""

import threading
from contextlib import closing, suppress
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from sim2real.core.topics import flag
from sim2real.safety.node import GuardNode
from sim2real.safety.rules import Stop
from sim2real.safety.settings import BaseGuardSettings
from sim2real.transports.drivers.bus import Bus
from sim2real.transports.drivers.driver import DriverFailed
from sim2real.transports.drivers.port import DriverPort
from sim2real.transports.drivers.real_time import stop_directly

from support import wait_for


class LocalBus(Bus):
    is_open = True

    def close(self):
        self.is_open = False


def source_of(driver):
    return SimpleNamespace(make=lambda rig: driver, can_damp=True)


def link_with(damping=None):
    link = Mock(guard=BaseGuardSettings(command_grace=60), own_streams={}, has_speeds=True)
    link.streams.return_value = {"pose": flag("pose")}
    link.optional_streams.return_value = {}
    link.command.return_value = flag("command")
    link.request.return_value = flag("request")
    link.damping.return_value = damping
    link.timeout.return_value = 5
    return link


class Unreadable:
    """As a torch tensor that needs its gradient."""

    def __array__(self, *_, **__):
        raise RuntimeError("cannot call numpy()")


class Changing(dict):
    def __iter__(self):
        raise RuntimeError("changed size during iteration")

    keys = items = __iter__


@pytest.mark.parametrize(
    ("readings", "fault"),
    [({"pose": Unreadable()}, "'pose' cannot be used"), (Changing(a=1), "changed size")],
)
def test_a_stop_reaches_a_driver_whose_readings_raise(readings, fault):
    driver = Mock(read=lambda: readings, problems=list)
    bus = LocalBus()
    with closing(DriverPort(source_of(driver), link_with(), bus, drives=True)):
        wait_for(lambda: fault in bus.fault, timeout=5)
        bus.publish("command", (0.0, 0.0))
        wait_for(lambda: driver.send.called, timeout=5)
    assert driver.send.call_args.args[0].tolist() == [0, 0]


@pytest.mark.parametrize("failing", ["nothing", "take_control", "send"])
def test_the_stop_after_a_guards_death_takes_control_first_and_tries_every_step(failing):
    driver = Mock()
    getattr(driver, failing).side_effect = OSError
    with suppress(DriverFailed):
        stop_directly(source_of(driver), link_with(damping=flag("damp")), (0.0, 0.0))
    assert [name for name, *_ in driver.mock_calls] == ["take_control", "send", "damp", "close"]


def test_setpoints_go_on_after_one_raises_and_the_guard_is_told():
    went_on = threading.Event()
    ticks = iter([lambda: 1 / 0])

    def tick():
        next(ticks, went_on.set)()
        return 0.01

    with closing(LocalBus()) as bus, pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.setswitchinterval", lambda seconds: None)
        bus.repeat(tick)
        assert went_on.wait(5)
    assert "ZeroDivisionError" in bus.fault


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize("when", ["at once", "while it brakes"])
def test_a_guard_whose_ending_is_cut_short_leaves_a_stop(failure, when):
    link = link_with()
    rules = link.rules.return_value
    rules.configure_mock(period=0.1, settling=5, limit=lambda request, *_: request)
    rules.missing = rules.sensor_fault = rules.trespass = lambda *_: ""
    rules.resting_request = rules.safe_command = lambda around: (0.0,)
    rules.stop = lambda last, around: Stop((0.5,), is_done=False)
    link.sensors.return_value.changed_at = 0
    bus = LocalBus()
    guard = GuardNode(link, bus, autostart=True)
    guard.tick()
    bus.publish("request", (1.0,))
    sent = link.motors.return_value.send
    assert sent.call_args.args[0] == (1.0,)
    rules.trespass = Mock(side_effect=[failure] if when == "at once" else ["", failure])
    with pytest.raises(failure):
        guard.stop()
    assert sent.call_args.args[0] == (0.0,)
