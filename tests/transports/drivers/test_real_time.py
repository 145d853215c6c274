"""A driver in the guard's process. Its robot holds the last command, so only a zero stops it."""

import os
import signal
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from sim2real.core.transport import Reply
from sim2real.transports.drivers import switchboard

from support import CLI, alive, cli, wait_for
from toy_drivers import as_flags, entries, on_driver


@pytest.fixture
def diary(tmp_path):
    return tmp_path / "diary"


@pytest.fixture
def moving(diary, trained):
    """A deployment's process and its guard's id, once the robot is on its way."""
    in_the_background = "sh", "-c", 'trap "" INT; exec "$@"', "sh"  # where a shell leaves Ctrl-C ignored
    command = [*in_the_background, *CLI, "deploy", trained, "--yes", *as_flags(on_driver("RealTime", diary))]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: np.any(entries(diary, "sent")[3:]))
            yield process, entries(diary, "opened")[0]
        finally:
            process.kill()


def is_stopped(diary):
    return entries(diary, "sent")[-1] == [0, 0]


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGTERM, signal.SIGINT])
def test_the_robot_stops_whatever_becomes_of_the_program(moving, diary, how):
    program, guard = moving
    assert guard != program.pid
    program.send_signal(how)
    wait_for(lambda: is_stopped(diary), timeout=20)
    program.kill()
    wait_for(lambda: not alive(guard), timeout=20)
    assert (is_stopped(diary), len(entries(diary, "closed"))) == (True, 1)


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGTERM])
def test_the_robot_stops_whatever_becomes_of_the_guard(moving, diary, how):
    program, guard = moving
    os.kill(guard, how)
    assert program.wait(30) == 3
    assert "the safety guard went silent" in program.stderr.read()
    assert (is_stopped(diary), alive(guard)) == (True, False)


@pytest.mark.parametrize(
    "fault", ["read raises", "read hangs", "send raises", "send hangs", "close raises", "constructor raises"]
)
def test_a_driver_that_raises_or_hangs_is_a_safety_stop(diary, trained, fault):
    flags = as_flags(on_driver("RealTime", diary, fault=fault) | {"task.steps": 25})
    result = cli("deploy", trained, "--yes", "--episodes", 1, *flags)
    call, what = fault.split()
    assert result.returncode == 3
    assert f"the driver's {call} {'hung' if what == 'hangs' else 'raised OSError'}" in result.stderr
    assert "Traceback" not in result.stderr
    assert call == "constructor" or is_stopped(diary)
    assert not any(map(alive, entries(diary, "opened")))


def test_stop_says_so_when_no_guard_is_running(diary):
    result = cli("stop", "demo", *as_flags(on_driver("RealTime", diary)))
    assert (result.returncode, "nothing was stopped" in result.stderr) == (2, True)


def test_a_second_guard_does_not_take_the_first_ones_stop(diary, caplog):
    source = SimpleNamespace(name="rover", options={"diary": diary})
    end = switchboard.serve(source, lambda on: Reply(True, "first"))
    switchboard.serve(source, lambda on: Reply(True, "second"))()
    assert switchboard.call(source, False).message == "first"
    assert "cannot reach this guard" in caplog.text
    end()
