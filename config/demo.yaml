# A Jackal played by the MuJoCo stand-in, which answers late, sluggishly and unevenly.
# Unlike a real one, it has a lidar that sees all round, and so may drive backwards.
extends: jackal
robot:
  lidar:
    field_of_view: 6.283185307179586
    mount: [0, 0, 0]
task:
  max_reverse: null
real:
  backend: standin
  topics: {pose: odom, scan: scan, joy: joy}
  ros2: {remap: {e_stop: e_stop}}
  standin:
    delay: 0.18
    lag: 0.25
    dead_band: 0.1
    gain_left: 0.85
    gain_right: 1.05
run:
  compare: true
  episodes: 100
