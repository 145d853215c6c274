"""The program that `link_faults.py` puts faults in: it swings a live robot's joints at up to 1.5 rad/s.

    python benchmarks/sweeper.py CONFIG OVERRIDES_AS_JSON

It writes how it is to the file `status`. A line on its input names a fault, or lets it go on after a stop.
"""

import json
import select
import signal
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np

import sim2real
from sim2real.control.live_robot import LiveRobot
from sim2real.core.topics import ENABLE
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.safety.client import GuardLost

STATUS = Path("status")


def sweep(robot: LiveRobot) -> None:
    """Until a stop; or a stall, after which it asks for nothing."""
    rig = robot.rig
    start = robot.start().commands
    for step in count():
        seconds = step * rig.period
        swing = rig.home_positions + 0.4 * np.sin(3.75 * seconds + np.arange(len(rig.channels)))
        request = start + min(1, seconds) * (swing - start)
        if step == round(1 / rig.period):
            STATUS.write_text("moving")
        fault = sys.stdin.readline().strip() if select.select([sys.stdin], [], [], 0)[0] else ""
        if fault == "stalls":
            return
        if fault == "switched off":
            robot.halt(fault)
        robot.step(request * np.nan if fault == "nan request" else request)


def main(config: str, overrides: str) -> None:
    with closing(embodiment_of(sim2real.load_config(config, json.loads(overrides))).real_robot()) as robot:
        while True:
            try:
                sweep(robot)
            except GuardLost:
                return
            except sim2real.SafetyStop as stop:
                if "another controller" in str(stop):  # a driver's fault is final
                    return
            STATUS.write_text("stopped")
            while sys.stdin.readline().strip() != "go on":
                pass
            robot.transport.set_switch(ENABLE, True)
            robot.transport.wait_until(lambda: robot._guard.complaint == "driving", 3)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    main(*sys.argv[1:])
