"""The training folder: backup, metrics and lock."""
