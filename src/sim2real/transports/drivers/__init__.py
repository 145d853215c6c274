"""Robots that are reached through a Python class."""
