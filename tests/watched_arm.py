"""An SO-101 before a webcam."""

from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.scene import markers
from sim2real.jointed.scene.calibration import calibrate
from sim2real.logs.stream import Stream

from rendering import Webcam, box, card


def webcam(size=(1280, 720), moved=0.0):
    """Half a metre from the middle of the table."""
    return Webcam([0.56, 0.22 + moved, 0.35], [0.24, moved, 0.08], size)


def hand(rig, positions, scale=1.0):
    """Its gripper, which hides what is behind it, with the marker on its outer face."""
    (motion,) = rig.tree.motions(np.array([positions], float))[:, rig.tool.body]
    turn = motion[:3, :3]
    tool = (motion @ rig.tool.place)[:3, 3]
    gripper = box(tool + turn @ [-0.048, 0, 0.008], turn, np.array([0.048, 0.015, 0.017]))
    return gripper + card(
        tool + turn @ [-0.065, 0, 0.04], turn[:, 1], -turn[:, 0], markers.ON_THE_HAND, scale
    )


def calibrated(rig, lens, lag, scale=1.0, images=200):
    times = np.arange(-1, 0.15 * images + 1, 0.02)
    waves = np.sin(np.outer(times, [0.9, 1.3, 1.7, 2.1, 0.7]) + np.arange(5))
    joints = Stream(times, rig.home_positions + [0, 0, -0.2, -0.2, 0] + waves * [0.6, 0.4, 0.4, 0.4, 0.6])
    rows = []
    for time in 0.15 * np.arange(images):
        found = markers.find(lens.photograph(hand(rig, joints.at(time - lag), scale)))
        if markers.ON_THE_HAND in found:
            rows.append(np.append(time, found[markers.ON_THE_HAND]))
    return calibrate(rig, [(joints, Stream.of(np.array(rows)))])


class FilmedArm:
    """The stand-in of `so101-push`, as a driver whose cube is known only by late images."""

    last = None

    def __init__(self, lag=0.1, moved=0.0, target=(0.29, 0.04)):
        embodiment = embodiment_of(sim2real.load_config("so101-push"))
        self._rig = embodiment.rig
        self.arm = embodiment.simulation.standin_driver()
        self._lens = webcam((960, 540), moved)
        self._states = deque([self.arm.state], maxlen=1 + round(lag / 0.01))
        self.target = np.array([*target, 0])
        FilmedArm.last = self

    def send(self, command):
        self.arm.send(command)

    def advance(self, seconds):
        for _ in range(round(seconds / 0.01)):
            self.arm.advance(0.01)
            self._states.append(self.arm.state)

    def read(self):
        positions, _, _, ((cube,),) = self._states[0]
        turn = Rotation.from_quat(np.roll(cube[3:], -1)).as_matrix()
        quads = hand(self._rig, positions[0]) + box(cube[:3], turn, np.full(3, 0.02), first_marker=2)
        if np.linalg.norm(cube[:2] - self.target[:2]) > 0.05:
            quads += card(self.target, [1, 0, 0], [0, 1, 0], markers.ON_THE_TARGET)
        return {"joint_positions": self.arm.read()["joint_positions"], "image": self._lens.photograph(quads)}

    def close(self):
        self.arm.close()
