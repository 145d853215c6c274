# A TurtleBot3 backs on to its charger. docs/your-own-task.md explains each key.
extends: turtlebot3
task:
  name: dock:Dock
  frame: odom
  options: {dock: [-1.2, 0.2, 0]}
  steps: 200
  max_reverse: 0.1
  goal_radius: 0.04
real:
  backend: driver
  driver: rover:Rover
  streams:
    charging: {type: std_msgs/Bool}
  guard:
    contact_zones: [[-1.305, 0.2, 0.3]]
train:
  steps: 5_000_000
  cost_limit: 1
run:
  episodes: 50
