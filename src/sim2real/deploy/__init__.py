"""Run an exported policy, and decide what may reach the motors. Needs no torch."""
