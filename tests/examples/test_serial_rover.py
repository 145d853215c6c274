import contextlib
import json
import os
import threading
import time

import numpy as np
import pytest

import sim2real

from support import ROOT, TINY, cli
from toy_drivers import PATIENT, as_flags

FOLDER = ROOT / "examples/serial_rover"


def emulate_board(terminal, speeds):
    rolled, then = np.array([5.0, -3.0]), time.monotonic()
    with contextlib.suppress(OSError), os.fdopen(terminal, "r+b", buffering=0) as port:
        for line in port:
            now = time.monotonic()
            rolled, then = rolled + np.array(speeds[-1]) * (now - then), now
            if line.startswith(b"V"):
                speeds.append(list(map(float, line.split()[1:])))
            else:
                port.write("{:.6f} {:.6f}\n".format(*rolled).encode())


def test_the_rover_is_driven_through_a_serial_port():
    (board, port), speeds = os.openpty(), [[0, 0]]
    threading.Thread(target=emulate_board, args=(board, speeds), daemon=True).start()
    config = sim2real.load_config(
        FOLDER / "rover.yaml", PATIENT | {"real.driver_options.port": os.ttyname(port)}
    )
    with contextlib.closing(sim2real.make(config, on="real")) as env:
        env.reset()
        seen = [env.step([0.5, 0.2])[0][4:6] for _ in range(20)]
    os.close(port)
    assert np.median(seen, axis=0) == pytest.approx([0.15, 0.4], rel=0.1)
    assert [0.1, 0.2] in speeds
    assert speeds[-1] == [0, 0]


@pytest.mark.long
def test_a_run_on_its_twin_finds_the_weak_motor_and_is_evaluated_from_elsewhere(tmp_path):
    flags = as_flags(TINY | {"run.episodes": 2})
    result = cli("run", FOLDER / "simulated.yaml", "--out", tmp_path, "--yes", "--json", *flags)
    found = json.loads(result.stdout)["grounding"]["parameters"]
    expected = {"gain_left": 0.85, "gain_right": 1, "speed_lag": 0.2, "turn_lag": 0.2, "delay": 0}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.015)
    assert cli("deploy", ".", "--yes", cwd=tmp_path).returncode == 0
