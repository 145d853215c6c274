# A small biped on hobby servos learns to walk. Its stance, gains and limits are its model's, and its speeds,
# stride and rewards follow from its size, so another robot.model brings its own.
# Its stand-in has late and weak servos with play in their gears, a sagging supply, a load and a noisy IMU.
robot:
  kind: jointed
  name: biped
  model: biped.xml
  base: floating
task:
  name: walk
  rate: 50
  steps: 1000
  action_history: 3
  max_speed: 8
  spread: 0.6
sim:
  rate: 100
real:
  backend: standin
  guard:
    joint_states_timeout: 0.1
    max_step: 1.2
  standin:
    delay: 0.03
    delay_jitter: 0.003
    gain: 0.85
    load_friction: 0.1
    sag: 0.01
    backlash: 0.01
    resolution: 0.0015
    trunk_payload: 0.2
    trunk_shift: [-0.008, 0]
    floor_friction: 0.7
    tilt_noise: 0.005
    gyro_noise: 0.03
train:
  steps: 2_000_000
  envs: 256
  epoch_steps: 8192
  minibatch: 1024
  passes: 4
  learning_rate: 0.003
  discount: 0.97
  gae_lambda: 0.85
  reward_scale: 7
  entropy_bonus: 0
  evaluations: 1
  cost_limit: 0.02
  multiplier: {integral: 0.002}
  network:
    hidden: [128, 64]
    initial_std: 0.2
run:
  rounds: 2
  episodes: 20
