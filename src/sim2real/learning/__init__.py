"""Networks, rollouts, algorithms and the training loop. Knows nothing of robots."""
