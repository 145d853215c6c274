"""Bases that roll on a floor."""
