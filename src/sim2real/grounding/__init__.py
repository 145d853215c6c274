"""Make a simulator move as the recorded robot does."""
