"""What someone else's walking policy sees and does, as data."""
