"""Small jointed robots, the stand-in as a driver, and faults to give it."""

from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.standins.jointed import JointStandin

SMALL = {
    "task.steps": 10,
    "train": {
        "steps": 240,
        "envs": 4,
        "epoch_steps": 80,
        "minibatch": 40,
        "evaluation_episodes": 2,
        "evaluations": 1,
    },
}
ON_A_DRIVER = {"real.backend": "driver", "real.driver": "arms:Arm"}
FAULTS = (
    "silent",
    "nan",
    "frozen",
    "spike",
    "e_stop",
    "dead_man",
    "read_raises",
    "send_raises",
    "jammed",
    "nan_request",
    "wild_request",
    "stalls",
    "exits",
)


def link(name, mass, centre, inertia=1e-4):
    moments = f'ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"'
    inertial = f'<origin xyz="{centre}"/><mass value="{mass}"/><inertia {moments}/>'
    return f'<link name="{name}"><inertial>{inertial}</inertial></link>'


def joint(name, parent, child, at, axis="0 1 0", kind="revolute", more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{at}"/><axis xyz="{axis}"/>'
        f'<limit lower="-2" upper="2" effort="20" velocity="10"/>{more}</joint>'
    )


TWO_LINKS = (
    '<link name="base"/><link name="hand"/>'
    + link("upper", 1, "0.15 0 0")
    + link("lower", 0.5, "0.1 0 0")
    + joint("shoulder", "base", "upper", "0 0 0.8")
    + joint("elbow", "upper", "lower", "0.3 0 0")
    + joint("wrist", "lower", "hand", "0.2 0 0", kind="fixed")
)


def two_links(folder, overrides=None, parts=TWO_LINKS):
    """A level arm in a vertical plane."""
    (folder / "arm.urdf").write_text(f'<robot name="arm">{parts}</robot>')
    (folder / "arm.yaml").write_text("robot: {kind: jointed, model: arm.urdf}\nreal: {backend: standin}")
    return sim2real.load_config(folder / "arm.yaml", overrides)


class Arm:
    """The SO-101's stand-in, in lock-step."""

    last = None

    def __init__(self, **overrides):
        config = sim2real.load_config("so101", overrides)
        self.robot = JointStandin(embodiment_of(config).rig, 1, config.real.standin, config.sim)
        self.command = self.robot.start().commands[0]
        self.fault, self.sent, self.path, self._seen = "", [], [], None
        Arm.last = self

    def send(self, command):
        if self.fault == "send_raises":
            self.fault = ""
            raise OSError("the bus is busy")
        self.command = command

    def advance(self, seconds):
        self.robot.jammed[1:3] = self.fault == "jammed"
        self.sent.append(self.command)
        self.path.append(self.robot.step(self.command[None]).positions[0])

    def read(self):
        if self.fault == "read_raises":
            raise OSError("no status packet")
        if self.fault != "frozen":
            self._seen = self.robot.shown.positions[0]
        positions = {"silent": None, "nan": self._seen * np.nan, "spike": np.degrees(self._seen)}.get(
            self.fault, self._seen
        )
        return {
            "joint_positions": positions,
            "e_stop": self.fault == "e_stop",
            "buttons": [self.fault != "dead_man"],
        }

    def close(self):
        pass


class Aftermath(NamedTuple):
    stop: str
    fastest_command: float
    """Of any joint, at any time (rad/s)."""
    travel: float
    """Of any joint, from the fault on (rad)."""
    sinking: float
    """Of the tool, in the 2 s after the first of the stop (m)."""
    lowest: float


def with_fault(fault, seed):
    """The arm sweeps about at its task's top speed, until the fault comes."""
    random = np.random.default_rng(seed)
    jointed = embodiment_of(sim2real.load_config("so101", ON_A_DRIVER | {"real.guard.dead_man_button": 0}))
    rig, onset, phases, stop = jointed.rig, random.integers(30, 80), random.uniform(0, 6, 5), ""
    with suppress(sim2real.SafetyStop), closing(jointed.real_robot()) as robot:
        robot.proves_its_model = False
        robot.start()
        arm = Arm.last
        try:
            for step in range(onset + 60):
                if step == onset:
                    arm.fault, began = fault, len(arm.path) - 1
                request = 0.5 * np.sin(3 * step * rig.period + phases)
                if step >= onset and fault == "exits":
                    break
                if step >= onset and fault == "stalls":
                    robot.transport.idle()
                    continue
                request = {"nan_request": request * np.nan, "wild_request": np.full(5, 100.0)}.get(
                    arm.fault, request
                )
                robot.step(request[None])
        except sim2real.SafetyStop as error:
            stop = str(error)
        for _ in range(0 if fault == "exits" else 25):
            robot.transport.idle()
    for _ in range(75):  # with nobody left to tell it anything
        arm.advance(rig.period)
    path, heights = np.array(arm.path), rig.points(np.array(arm.path))[..., 2]
    return Aftermath(
        stop,
        float(abs(np.diff(arm.sent, axis=0)).max() / rig.period),
        float(abs(path[began:] - path[began]).max()),
        float(heights[-50, -1] - heights[-50:, -1].min()),
        float(heights.min()),
    )
