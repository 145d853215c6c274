extends: so101
robot:
  joints: &joints [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
real:
  backend: driver
  driver: arm:Arm
  driver_options:
    robot: lerobot.robots.so_follower:SO101Follower  # in older versions, so101_follower
    config: lerobot.robots.so_follower:SO101FollowerConfig
    joints: *joints
    port: /dev/ttyACM0
    id: my_follower
run:
  episodes: 5
