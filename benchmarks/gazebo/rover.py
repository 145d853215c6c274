"""The vehicle of `rover.sdf`, as a lock-step driver. Its pose is Gazebo's true one."""

import subprocess
import tempfile
from pathlib import Path

import jinja2
import numpy as np

GAZEBO = Path.home() / ".cache/sim2real/gazebo"
_STEP, _PERIOD = 0.004, 0.1
_RING = [(9 * np.cos(turn), 9 * np.sin(turn), 1.0) for turn in np.arange(16) * np.pi / 8]  # to record among
_ACTIVATED = 'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script"; done; exec "$@"'


class Rover:
    def __init__(
        self, posts: list[list[float]] = _RING, start: tuple[float, ...] = (0, 0, 0), track: str = ""
    ) -> None:
        """`track` names a file for its poses."""
        self._home, self._track, self._poses = tempfile.TemporaryDirectory(), track, []
        template = jinja2.Template(Path(__file__).with_suffix(".sdf").read_text())
        (world := Path(self._home.name, "world.sdf")).write_text(
            template.render(step=_STEP, posts=posts, start=start)
        )
        stepper = GAZEBO / "bin/stepper", world, "rover", str(round(_PERIOD / _STEP)), "/lidar"
        self._stepper = subprocess.Popen(
            ["bash", "-c", _ACTIVATED, "bash", *stepper],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={
                "HOME": self._home.name,
                "GZ_IP": "127.0.0.1",
                "CONDA_PREFIX": GAZEBO,
                "LP_NUM_THREADS": "1",
            },
        )
        self._command, self._samples = (0.0, 0.0), {}
        for _ in range(30):  # its renderer is slow to start
            self.advance(_PERIOD)
            if "scan" in self._samples:
                return
        raise RuntimeError("Gazebo's lidar gives no scan")

    def send(self, command: np.ndarray) -> None:
        self._command = command

    def advance(self, seconds: float) -> None:
        assert seconds == _PERIOD
        print(*self._command, file=self._stepper.stdin, flush=True)
        _, x, y, yaw, *ranges = map(float, self._stepper.stdout.readline().split())
        self._samples = {"pose": (x, y, yaw)} | ({"scan": ranges} if ranges else {})
        self._poses.append((x, y, yaw))

    def read(self) -> dict[str, object]:
        return self._samples

    def close(self) -> None:
        self._stepper.kill()
        self._stepper.communicate()
        self._home.cleanup()
        if self._track:
            np.savetxt(self._track, self._poses)
