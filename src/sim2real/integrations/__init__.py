"""Other people's environments and trainers."""
