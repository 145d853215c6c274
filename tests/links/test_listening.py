"""`record --listen`."""

import sys
from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of

from ros2_graph import Domain
from ros_graph import Graph
from support import wait_for


class Teleoperated:
    """Someone else swings a simulated SO-101 about."""

    def __init__(self, tells=True):
        self._arm = sim2real.simulated("so101")
        self._tells = tells
        self._now = 0.0
        self._command = np.zeros(5)

    def take_control(self):
        raise AssertionError

    def send(self, command):
        raise AssertionError

    def advance(self, seconds):
        self._arm.advance(seconds)
        self._now += seconds
        self._command = np.full(5, 0.3 * np.sin(self._now))
        self._arm.send(self._command)

    def read(self):
        return self._arm.read() | {"command": self._command if self._tells else None}

    def close(self):
        self._arm.close()


def teleoperated(**options):
    real = {"backend": "driver", "driver": "test_listening:Teleoperated", "driver_options": options}
    return sim2real.load_config("so101", {"real": real | {"driver_folder": __file__.rpartition("/")[0]}})


def test_a_driver_is_sent_nothing_and_its_log_is_read(tmp_path):
    sim2real.record(teleoperated(), tmp_path, 4, listen=True)
    (run,) = embodiment_of(teleoperated()).grounder.read(tmp_path)
    assert run.seconds == pytest.approx(4, abs=0.1)
    assert run.commands.values[:, 0] == pytest.approx(0.3 * np.sin(run.commands.times), abs=1e-5)


def test_what_cannot_be_listened_to_is_refused_with_the_cause(tmp_path):
    with pytest.raises(sim2real.InputError, match="the driver's read gives no 'command'"):
        sim2real.record(teleoperated(tells=False), tmp_path, 4, listen=True)
    with pytest.raises(sim2real.InputError, match="nobody else drives the stand-in"):
        sim2real.record("so101", tmp_path, 4, listen=True)
    assert not list(tmp_path.glob("*.csv"))


@pytest.mark.long
@pytest.mark.parametrize(
    "backend", [pytest.param(each, marks=getattr(pytest.mark, each)) for each in ("ros", "ros2")]
)
def test_on_ros_it_logs_what_another_program_drives(tmp_path, backend):
    patient = [
        f"--set=real.guard.{key}=2"
        for key in ("command_grace", "guard_timeout", "pose_timeout", "scan_timeout")
    ]
    record = sys.executable, "-m", "sim2real", "record", "demo", f"--set=real.backend={backend}", *patient
    with closing(Graph(tmp_path) if backend == "ros" else Domain(tmp_path)) as ros:
        if backend == "ros":
            ros.start_master()
            ros.launch("standin", config="demo")
        else:
            ros.start_node("standin_robot", config="demo")
        ros.start(*record, "--out=driven", "--seconds=60", "--yes")
        wait_for((tmp_path / "driven/commands.csv").exists)
        done = ros.run(*record, "--out=overheard", "--seconds=4", "--listen")
    assert done.returncode == 0, done.stderr
    driven, heard = (
        np.loadtxt(tmp_path / f"{log}/commands.csv", delimiter=",", skiprows=1)
        for log in ("driven", "overheard")
    )
    assert len(heard) > 20
    assert np.isin(heard[:20, 1], driven[:, 1]).all()
    (run,) = embodiment_of(sim2real.load_config("demo")).grounder.read(tmp_path / "overheard")
    assert run.seconds == pytest.approx(4, abs=0.5)
