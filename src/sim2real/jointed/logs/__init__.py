"""Commands and joint positions, from CSV files, bags and LeRobot datasets."""
