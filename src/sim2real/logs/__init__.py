"""Named, timestamped streams: read, checked, aligned, resampled and written."""
