"""Makes tests/released/formats-N: tiny recordings, groundings and trainings, as this release stores them.

Run it once for release N, and never again for an old one.
"""

import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

import sim2real
from sim2real.learning.algorithms import ALGORITHMS
from sim2real.pipeline.running import run

TINY = {
    "device": "cpu",
    "sim": {"backend": "planar", "workers": 0},
    "record.seconds": 15,
    "grounding.members": 2,
    "task.steps": 20,
    "run": {"episodes": 2, "compare": False},
    "train": {"steps": 64, "envs": 2, "epoch_steps": 32, "minibatch": 16, "evaluation_episodes": 2},
    "train.network.hidden": [4],
    "train.replay": {"warm_up": 16, "burst_steps": 16},
    "train.es.episodes": 2,
}
FOR_ANY_ROBOT = {key: each for key, each in TINY.items() if key.startswith(("device", "task", "train"))}
GYMNASIUM = {"env": "Pendulum-v1", "env_options.max_episode_steps": 10, "train.cost_limit": None}
TRAININGS = {
    **{name: GYMNASIUM | {"train.algorithm": name} for name in ALGORITHMS},
    "pybullet-pool": {
        "sim": {"backend": "pybullet", "workers": 1},
        "train": {"envs": 4, "pretrain": {"share": 0}},
    },
    "stand-in": {"train.target": "real", "task.name": "drive", "train.baseline": "linear"},
    "fleet": {"task.robots": 2, "agents.control": "concurrent"},
}
"""One for each kind of state that a backup may hold, beside the run's."""
ROBOTS = {
    "so101": {},
    "a1": {"task.action_history": 1},
    "navigate": {"sim.backend": "planar", "grounding.members": 2},
    "race": {"real.backend": "standin", "robot.lidar.beams": 135, "grounding.members": 2},
    "so101-push": {},
    "panda-pick": {},
    "double-pendulum": {},
    "biped": {"task.action_history": 1},
    "upkie": {"task.action_history": 1},
}
"""Presets with their own kinds of log, grounding or observation."""
LAYOUT = {
    "joints": [f"{leg}_{part}" for leg in ("FL", "FR", "RL", "RR") for part in ("hip", "upper", "lower")],
    "stance": [0, 0.8, -1.7] * 4,
    "stiffness": 80,
    "damping": 2,
    "action_scale": 0.25,
    "observation": [
        "base_velocity",
        {"term": "angular_velocity", "scale": 0.25},
        "projected_gravity",
        "twist",
        {"term": "clock", "period": 0.4},
        "joint_positions",
        {"term": "joint_velocities", "scale": 0.05},
        "last_action",
    ],
}
"""That of a policy from another tool, for the `a1`."""


def store_imported() -> None:
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(50, 4), torch.nn.ELU(), torch.nn.Linear(4, 12))
    config = sim2real.load_config("a1", FOR_ANY_ROBOT)
    with tempfile.TemporaryDirectory() as scratch:
        policy = Path(scratch, "policy.pt")
        layout = Path(scratch, "layout.yaml")
        torch.jit.script(network).save(policy)
        layout.write_text(json.dumps(LAYOUT))
        sim2real.import_policy(policy, config, folder / "imported", layout)


def store_robot(preset: str) -> None:
    config = sim2real.load_config(preset, FOR_ANY_ROBOT | ROBOTS[preset])
    log = folder / "logs" / preset
    training = folder / "trainings" / preset
    sim2real.record(config, log, 12)
    with tempfile.TemporaryDirectory() as grounding:
        sim2real.ground(config, log, grounding)
        sim2real.train(config, training, grounding)
    with closing(sim2real.make(training / "config.yaml", grounding=training)) as env:
        observation, _ = env.reset(seed=0)
    expected = {
        "observation": observation.tolist(),
        "action": sim2real.load_policy(training).act(observation).tolist(),
        "replay": sim2real.replay(config, log, training),
    }
    (folder / "logs" / f"{preset}.json").write_text(json.dumps(expected) + "\n")


folder = Path(sys.argv[1])
tiny = sim2real.load_config("demo", TINY)
folder.mkdir()
config = sim2real.load_config(tiny, {"train.network": {"kind": "gru", "memory": 4}})
run(config, folder / "run", before_moving=lambda: None)
for name, overrides in TRAININGS.items():
    sim2real.train(sim2real.load_config(tiny, overrides), folder / "trainings" / name)
for preset in ROBOTS:
    store_robot(preset)
store_imported()
for pattern in ("events.*", "train.log", "transcript-*", "backup.previous.pkl", ".lock", "report.html"):
    for path in folder.rglob(pattern):
        path.unlink()
policy = sim2real.load_policy(folder / "run")
expected = {
    "actions": [policy.act(np.full(30, step / 2)).tolist() for step in range(3)],
    "replay": sim2real.replay(config, folder / "run/round-1/recording", folder / "run"),
}
(folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
