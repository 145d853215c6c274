# A double pendulum swings up on less than half of the torque that would lift it.
# Its stand-in differs from the model as logs of the physical one do.
robot:
  kind: jointed
  name: double-pendulum
  model: double-pendulum.urdf
  control: torque
task:
  name: swing_up
  rate: 50
  steps: 400
  max_effort: 2.0
  max_speed: 15.0
  spread: 1.0
real:
  backend: standin
  standin:
    delay: 0.01
    inertia: {Joint1: 0.2, Joint2: 0.25}
    armature: 0.002
    viscous: {Joint1: 0.02, Joint2: 0.002}
    friction: 0.12
    load_friction: 0.1
    resolution: 0.00038
train:
  steps: 3_000_000
  epoch_steps: 8192
  minibatch: 512
  passes: 3
  learning_rate: 0.001
  discount: 0.99
  reward_scale: 0.5
  entropy_bonus: 0.003
  cost_limit: 5
run:
  episodes: 50
