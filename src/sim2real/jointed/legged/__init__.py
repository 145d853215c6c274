"""A jointed robot whose base floats: its feet and IMU, `walk`, and what it takes to ground and guard them."""
