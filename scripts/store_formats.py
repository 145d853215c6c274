"""Makes tests/released/formats-N: a tiny recording, grounding and training, as this release stores them.

Run it once for each new format version, and never again for an old one.
"""

import json
import sys
from pathlib import Path

import numpy as np

import sim2real

TINY = {
    "device": "cpu",
    "sim.backend": "planar",
    "grounding.members": 2,
    "task.steps": 20,
    "train": {"steps": 192, "envs": 4, "epoch_steps": 64, "minibatch": 32, "evaluation_episodes": 2},
    "train.network": {"kind": "gru", "memory": 4, "hidden": [4]},
}

folder, config = Path(sys.argv[1]), sim2real.load_config("demo", TINY)
folder.mkdir()
sim2real.record(config, folder / "recording", 15)
sim2real.ground(config, folder / "recording", folder / "training")
sim2real.train(config, folder / "training", folder / "training")
for pattern in ("events.*", "train.log", "backup.previous.pkl", ".lock"):
    for path in (folder / "training").glob(pattern):
        path.unlink()
policy = sim2real.load_policy(folder / "training")
expected = {
    "actions": [policy.act(np.full(30, step / 2)).tolist() for step in range(3)],
    "replay": sim2real.replay(config, folder / "recording", folder / "training"),
}
(folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
