"""What a jointed robot may be trained to do."""
