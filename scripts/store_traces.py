"""Makes tests/released/traces-N: a trace of each robot's policy that is stored, as this release plays it.

Run it once, with release N's own code, and never again for an old one.
"""

import sys
from pathlib import Path

import numpy as np

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))
import sim2real  # noqa: E402

from traces import trace_of  # noqa: E402

TINY = {"steps": 64, "envs": 2, "epoch_steps": 32, "minibatch": 16, "evaluation_episodes": 2}


def store_swing_up(training: Path) -> None:
    """No release stored a policy for this task."""
    keys = {"device": "cpu", "task.steps": 20, "train": TINY | {"network": {"hidden": [4]}}}
    sim2real.train(sim2real.load_config("double-pendulum", keys), training)
    for pattern in ("events.*", "train.log", "backup.previous.pkl", ".lock"):
        for path in training.glob(pattern):
            path.unlink()


folder = Path(sys.argv[1])
folder.mkdir()
store_swing_up(folder / "trainings" / "swing_up")
for policy in sorted((TESTS / "released").rglob("policy.onnx")):
    training = policy.parent
    if sim2real.load_config(training / "config.yaml").env is None:
        name = "+".join(training.relative_to(TESTS / "released").parts)
        np.savez_compressed(folder / name, **trace_of(training))
