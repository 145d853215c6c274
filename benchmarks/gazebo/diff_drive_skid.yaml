extends: common.yaml
robot: {name: gazebo_skid_steer, drive: skid_steer, wheelbase: 1.51, mass: 9.14, max_speed: 0.5, max_yaw_rate: 1.0}
real:
  pose: {mount: [0.201, 0, 0]}  # the model's origin, from the middle of its wheels
