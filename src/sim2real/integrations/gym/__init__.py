"""Someone else's Gymnasium or PettingZoo environment, in the place of robot and task."""
