extends: common.yaml
robot: {name: gazebo_differential, drive: differential, mass: 6.14, max_speed: 0.5, max_yaw_rate: 1.0}
real:
  pose: {mount: [-0.554, 0, 0]}  # the model's origin, from the middle of its axle
