"""Makes tests/released/formats-N: tiny recordings, groundings and trainings, as this release stores them.

Run it once for release N, and never again for an old one.
"""

import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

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
}
"""Presets with their own kinds of log, grounding or observation."""


def store_robot(preset: str) -> None:
    keys = {key: each for key, each in TINY.items() if key.startswith(("device", "task", "train"))}
    config = sim2real.load_config(preset, keys | ROBOTS[preset])
    log, training = folder / "logs" / preset, folder / "trainings" / preset
    sim2real.record(config, log, 12)
    with tempfile.TemporaryDirectory() as grounding:
        sim2real.ground(config, log, grounding)
        sim2real.train(config, training, grounding)
    with closing(sim2real.make(config, grounding=training)) as env:
        observation, _ = env.reset(seed=0)
    expected = {
        "observation": observation.tolist(),
        "action": sim2real.load_policy(training).act(observation).tolist(),
        "replay": sim2real.replay(config, log, training),
    }
    (folder / "logs" / f"{preset}.json").write_text(json.dumps(expected) + "\n")


folder, tiny = Path(sys.argv[1]), sim2real.load_config("demo", TINY)
folder.mkdir()
config = sim2real.load_config(tiny, {"train.network": {"kind": "gru", "memory": 4}})
run(config, folder / "run", before_moving=lambda: None)
for name, overrides in TRAININGS.items():
    sim2real.train(sim2real.load_config(tiny, overrides), folder / "trainings" / name)
for preset in ROBOTS:
    store_robot(preset)
for pattern in ("events.*", "train.log", "transcript-*", "backup.previous.pkl", ".lock", "report.html"):
    for path in folder.rglob(pattern):
        path.unlink()
policy = sim2real.load_policy(folder / "run")
expected = {
    "actions": [policy.act(np.full(30, step / 2)).tolist() for step in range(3)],
    "replay": sim2real.replay(config, folder / "run/round-1/recording", folder / "run"),
}
(folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
