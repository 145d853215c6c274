"""Terms, episodes and the control loop, for any robot."""
