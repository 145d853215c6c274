"""The environments that sim2real registers with Gymnasium and PettingZoo."""
