"""Timestamped commands and poses: read, written, resampled and provoked."""
