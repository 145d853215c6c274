"""Policies as other tools would give them, for the A1, and a runner of the kind that their users write."""

import warnings

import numpy as np
import torch
import yaml
from scipy.spatial.transform import Rotation

import sim2real
from sim2real.embodiments.catalogue import embodiment_of

JOINTS = [f"{leg}_{joint}_joint" for leg in ("FR", "FL", "RR", "RL") for joint in ("hip", "upper", "lower")]
STANCE = np.tile([0, 0.8, -1.7], 4)
BY_LEVEL = np.arange(12).reshape(4, 3).T.ravel()
LAYOUT = {
    "joints": JOINTS,
    "stance": STANCE.tolist(),
    "stiffness": 80,
    "damping": 2,
    "action_scale": 0.25,
    "twist_ranges": [[-0.6, 0.6], [0, 0], [0, 0]],
    "observation": [
        {"term": "angular_velocity", "scale": 0.25},
        "projected_gravity",
        "twist",
        {"term": "clock", "period": 0.4},
        "joint_positions",
        {"term": "joint_velocities", "scale": 0.05},
        "last_action",
    ],
}
SIZE = 47


class Trot(torch.nn.Module):
    """A trot by the clock, with a little of all that it sees."""

    def __init__(self):
        super().__init__()
        self.feedback = torch.nn.Linear(SIZE, 12, bias=False)
        self.feedback.weight.data = 0.02 * torch.randn(12, SIZE, generator=torch.Generator().manual_seed(0))
        self.feedback.weight.data[:, :3] *= 8
        self.feedback.weight.data[:, 5:11] = 0
        self.register_buffer("pairs", torch.tensor([1.0, -1, -1, 1]).repeat_interleave(3))
        self.register_buffer("lift", torch.tensor([0, 1.0, -2]).repeat(4))
        self.register_buffer("reach", torch.tensor([0, 1.6, 0]).repeat(4))

    def forward(self, seen):
        lift = torch.relu(self.pairs * seen[:, 9:10]) * self.lift
        return lift + self.pairs * seen[:, 10:11] * seen[:, 6:7] * self.reach + self.feedback(seen)


def mlp(size, activation=torch.nn.ELU):
    """It stands, and hardly moves."""
    torch.manual_seed(0)
    layers = [torch.nn.Linear(size, 32), activation(), torch.nn.Linear(32, 16), activation()]
    return torch.nn.Sequential(*layers, torch.nn.Linear(16, 12))


def height(task, state):
    return np.full((task.count, 2), 7.0)


def as_onnx(network, path, *inputs, **names):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(network, inputs or (torch.zeros(1, SIZE),), path, dynamo=False, **names)
    return path


def as_torchscript(network, path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.jit.script(network).save(path)
    return path


def written(path, tree):
    path.write_text(yaml.safe_dump(tree, sort_keys=False))
    return path


def least_config(folder):
    robot = {"kind": "jointed", "base": "floating", "model": "pybullet_data/a1/a1.urdf"}
    return written(
        folder / "a1.yaml",
        {"robot": robot, "task": {"name": "walk", "steps": 100}, "real": {"backend": "standin"}},
    )


def imported(folder, network=None, config=None, grounding=None, **changes):
    policy = as_onnx(network or Trot(), folder / "theirs.onnx")
    layout = written(folder / "layout.yaml", LAYOUT | changes)
    return sim2real.import_policy(
        policy, config or least_config(folder), folder / "policy", layout, grounding
    )


def run_by_hand(log, standin=None, period=0.02, gyro=0.25, scale=0.25, wired=np.asarray, logged_gyro=1):
    """Three seconds of `Trot` on PyBullet. `wired` turns the robot's joints into those that it reports."""
    plain = dict.fromkeys(
        ("delay", "delay_jitter", "viscous", "friction", "load_friction", "trunk_payload"), 0
    )
    plain |= {"gain": 1, "armature": 0.005, "no_load_speed": None, "trunk_shift": [0, 0], "tilt_noise": 0.003}
    config = sim2real.load_config(
        "a1", {"robot.stiffness": 80, "robot.damping": 2, "real.standin": plain | (standin or {})}
    )
    robot = embodiment_of(config).simulation.standin_driver()
    robot.send(STANCE)
    robot.advance(0.5)
    network = Trot()
    action = np.zeros(12)
    last = wired(robot.read()["joint_positions"])
    rows = {"commands": [], "joints": [], "imu": []}
    for step in range(round(3 / period)):
        read = robot.read()
        positions = wired(read["joint_positions"])
        spin = np.array(read["angular_velocity"])
        gravity = Rotation.from_quat(read["orientation"]).inv().apply([0, 0, -1])
        angle = 2 * np.pi * step * 0.02 / 0.4
        joints = [positions - STANCE, 0.05 * (positions - last) / period, action]
        seen = np.hstack([gyro * spin, gravity, 0.3, 0, 0, np.sin(angle), np.cos(angle), *joints])
        action = network(torch.tensor(seen[None], dtype=torch.float32))[0].detach().numpy()
        rows["commands"].append([step * period, *(STANCE + scale * action)])
        rows["joints"].append([step * period, *positions])
        rows["imu"].append([step * period, *np.roll(read["orientation"], 1), *(logged_gyro * spin)])
        robot.send(wired(STANCE + scale * action))
        robot.advance(period)
        last = positions
    robot.close()
    log.mkdir()
    for name, each in rows.items():
        heading = "qw,qx,qy,qz,wx,wy,wz" if name == "imu" else ",".join(JOINTS)
        np.savetxt(log / f"{name}.csv", each, "%.5f", ",", header=f"t,{heading}", comments="")
    return log
