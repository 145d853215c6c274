"""Policies and their parts."""
