extends: so101
real: {backend: driver, driver: lerobot, driver_options: {port: /dev/ttyACM0, id: my_follower}}
run:
  episodes: 5
