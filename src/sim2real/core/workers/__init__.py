"""One batch of robots, spread over processes."""
