"""How scores are printed. The command line imports this, so it imports nothing."""


def decimals_of_cost(limit: float | None) -> int:
    """Enough to tell it from a limit such as 0.02 collisions."""
    return 3 if 0 < (limit or 0) < 1 else 1
