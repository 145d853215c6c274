# Upkie, a wheeled biped, learns to balance and to roll. Its model comes with the extra `upkie`.
# Its stand-in has late and weak motors, a load, and a noisy IMU.
extends: biped
robot:
  name: upkie
  model: upkie_description/urdf/upkie.urdf
  joints: [left_hip, left_knee, left_wheel, right_hip, right_knee, right_wheel]
  control: {left_wheel: velocity, right_wheel: velocity}
  limits: {left_wheel: null, right_wheel: null}
  home: {left_hip: 0.3, left_knee: -0.6, right_hip: -0.3, right_knee: 0.6}
  stiffness: 20
  damping: {left_hip: 1, left_knee: 1, left_wheel: 0.2, right_hip: 1, right_knee: 1, right_wheel: 0.2}
task:
  max_speed: 30
  spread: 0.4
real:
  standin:
    delay: 0.02
    load_friction: 0
    sag: 0
    backlash: 0
    resolution: 0.0004
    trunk_payload: 0.5
    floor_friction: 0.9
train:
  steps: 2_000_000
  discount: 0.98
  gae_lambda: 0.9
