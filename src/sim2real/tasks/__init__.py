"""What a robot may be trained to do."""
