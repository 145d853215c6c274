"""The commands, in groups. Each imports its stage only when it runs, so that `--help` is quick."""
