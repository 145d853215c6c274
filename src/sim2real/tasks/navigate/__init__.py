"""The task `navigate`: its worlds, its planner, and the forms that it takes in training and after."""
