"""Independent seeds from the config's one."""

import numpy as np


def derive(seed: int, purpose: str) -> int:
    """A seed for `purpose`, unrelated to that of any other purpose."""
    return int(np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1)[0])
