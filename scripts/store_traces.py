"""Makes tests/released/traces-N: a trace of each robot's policy in formats-N, as this release plays it.

    python scripts/store_traces.py N

Run it once, with release N's own code, and never again for an old one.
"""

import sys
from pathlib import Path

import numpy as np

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))
import sim2real  # noqa: E402

from traces import trace_of  # noqa: E402

released = TESTS / "released"
folder = released / f"traces-{sys.argv[1]}"
folder.mkdir()
for policy in sorted(released.glob(f"formats-{sys.argv[1]}/**/policy.onnx")):
    training = policy.parent
    if sim2real.load_config(training / "config.yaml").env is None:
        np.savez_compressed(folder / "+".join(training.relative_to(released).parts), **trace_of(training))
