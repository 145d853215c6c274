"""A wheeled robot, put together from a config."""
