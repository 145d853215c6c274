# A Jackal-sized vehicle in Gazebo. It gives true dimensions, and nothing of how the vehicle moves.
extends: navigate
robot: {name: gazebo_rover, track: 0.29, track_multiplier: 1.0, wheelbase: 0.22, mass: 18.4}
real: {backend: driver, driver: "rover:Rover"}
run: {episodes: 0}
