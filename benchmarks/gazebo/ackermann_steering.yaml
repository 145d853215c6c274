extends: common.yaml
robot: {name: gazebo_car, drive: ackermann, wheelbase: 1.51, mass: 10.14, max_speed: 1.0, max_steering: 0.5}
task: {arena: 12.0, sight: 6.0, goal_radius: 0.6, hazard_radius: 1.0}  # it cannot turn on the spot
record:
  area: 16.0
real:
  pose: {mount: [0.201, 0, 0]}  # the model's origin, from the middle of its wheels
