"""What lies before an arm: its target and its objects, as they are tracked, simulated and grounded."""
