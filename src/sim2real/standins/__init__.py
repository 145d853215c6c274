"""Simulated robots that stand in for physical ones. Nothing that learns imports them."""
