"""The stand-in for a physical robot, on MuJoCo."""
