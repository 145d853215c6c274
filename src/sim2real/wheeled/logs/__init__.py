"""Logs of commands and poses: CSV files and bags, read and checked."""
