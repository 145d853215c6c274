"""A wheeled base over any transport: its topics, its sensors and the guard's rules for it."""
