# Upkie in its maker's own simulator. README.md has the commands.
extends: upkie
real:
  backend: driver
  driver: upkie_driver:Upkie
