"""Make a simulated base move as the recorded one does."""
