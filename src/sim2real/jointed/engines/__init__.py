"""Rigid-body physics, in MuJoCo or PyBullet. An engine takes torques, and knows nothing of actuators."""
