"""Faults of every kind on a moving SO-101, behind a driver and the guard."""

import sys
from pathlib import Path

from common import save

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from arms import FAULTS, with_fault

_TRIALS = 16  # of each kind


def worst_of(fault: str, first_seed: int) -> dict[str, float]:
    """How many trials stopped the guard, and the worst of each measure."""
    trials = [with_fault(fault, first_seed + number) for number in range(_TRIALS)]
    stops, fastest, travel, sinking, lowest = zip(*trials, strict=True)
    return {
        "trials": _TRIALS,
        "stops": sum(map(bool, stops)),
        "fastest_command": round(max(fastest), 4),
        "travel": round(max(travel), 4),
        "sinking": round(max(sinking), 4),
        "lowest": round(min(lowest), 4),
    }


if __name__ == "__main__":
    save("arm_faults", {fault: worst_of(fault, 100 * number) for number, fault in enumerate(FAULTS)})
