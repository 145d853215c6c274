"""A jointed robot, put together from a config."""
