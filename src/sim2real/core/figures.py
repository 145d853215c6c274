"""How scores are printed. The command line imports this, so it imports nothing."""


def decimals_of_cost(size: float | None) -> int:
    """Enough for a limit, or a cost, such as 0.02 collisions."""
    return 3 if 0 < (size or 0) < 1 else 1
