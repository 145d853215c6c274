"""Arms, pendulums and other jointed robots on a fixed base."""
