"""Grounding at the actuator: its parameters are fitted through rollouts of the simulator."""
