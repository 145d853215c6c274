"""The stages, wired from a config. Each imports its heavy libraries only when it runs."""
