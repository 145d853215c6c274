"""Someone else's environment, put together from a config."""
