"""The processes that a test starts, in one folder and one environment."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from support import children


class Processes:
    def __init__(self, folder, **variables):
        self.folder, self._processes = folder, []
        kept = {
            key: value for key, value in os.environ.items() if key not in ("ROS_HOSTNAME", "ROS_NAMESPACE")
        }
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.env = kept | {"PATH": path, "PWD": str(folder), "ROS_HOME": str(folder / "ros")} | variables

    def start(self, *command, **options):
        options = {"stdin": subprocess.DEVNULL} | options
        process = subprocess.Popen(list(map(str, command)), env=self.env, cwd=self.folder, **options)
        self._processes.append(process)
        return process

    def run(self, *command):
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        stdout, stderr = process.communicate(timeout=120)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def close(self):
        for process in reversed(self._processes):
            if process.poll() is None:
                for pid in [*children(process.pid), process.pid]:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            process.wait()
