"""A batch of bodies: commands in; pose, velocity and scan out."""
