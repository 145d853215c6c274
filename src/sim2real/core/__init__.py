"""What every part shares: errors, config sections, arrays, checkpoints and stored files."""
