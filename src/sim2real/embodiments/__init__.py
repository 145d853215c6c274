"""Each kind of robot, put together from a config: its simulators, its real side and its grounding."""
