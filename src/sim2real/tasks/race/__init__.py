"""`race`: lap a circuit as fast as the tyres allow, by lidar alone."""
