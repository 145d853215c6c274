# Written by sim2real, with every key resolved.
version: 2
seed: 0
device: cpu
env: null
env_options: {}
env_vectorized: false
agents:
  control: null
  reward: individual
robot:
  kind: jointed
  name: panda-pick
  model: /opt/sim2real/config/panda.xml
  arguments: {}
  base: fixed
  joints:
  - joint1
  - joint2
  - joint3
  - joint4
  - joint5
  - joint6
  - joint7
  - finger_joint1
  control: position
  gravity_compensated: null
  stiffness: null
  damping: null
  servo: null
  max_effort: null
  max_speed: null
  max_acceleration: auto
  limits: {}
  home:
    joint4: -2.33
    joint6: 2.48
    joint7: 0.785
    joint2: 0.15
  signs: {}
  zeros: {}
  tool: hand
  gripper: finger_joint1
  table: auto
  keep_out: []
  stance: []
  keyframe: auto
  feet: []
  imu: null
task:
  name: pick_place
  options: {}
  folder: null
  rewards:
    progress: 3.0
    goal: 1.0
    nearness: 0.2
    posture: -0.05
    success: 5.0
    pressing: -0.3
    grazing: -0.15
    velocity_change: -0.01
    height: 0.025
    upright: 0.05
    calm: 0.05
    alive: 0.01
    speed_tracking: 0.05
    turn_tracking: 0.03
    correction: -0.5
    target_speed: -0.5
    foot_height: -0.5
    foot_slip: -0.5
    tilt: -0.5
    tilt_rate: -0.5
    trunk_height: -0.5
  costs:
    keep_out: null
    joint_limit: null
    workspace: null
    drop: null
    joint_speed: null
    fall: null
    torque: null
  observations: {}
  action: null
  rate: 10.0
  steps: 20
  action_history: 3
  smoothness: null
  max_speed: 1.5
  tool_speed: 0.25
  max_effort: null
  spread: 0.5
  goal_radius: null
  keep_out: null
  object:
    sides:
    - 0.04
    - 0.04
    - 0.04
    mass: 0.04
    friction: 0.7
  start_area:
  - - 0.41
    - -0.21
  - - 0.59
    - 0.21
  target_area: null
  distance:
  - 0.15
  - 0.5
  gait: null
  layout: null
  held: null
  max_twist: null
  cadence: null
  foot_lift: null
sim:
  backend: mujoco
  rate: 100.0
  workers: null
  floors: 1.6
  push: null
  bumps: null
real:
  backend: standin
  driver: null
  driver_options: {}
  driver_folder: null
  streams: {}
  ros2:
    transport: auto
    domain: null
    namespace: null
    clock: auto
    remap: {}
  between_episodes: go_on
  goals: random
  camera: null
  topics:
    command: commands
    command_type: Float64MultiArray
    joint_states: joint_states
    target: target
    objects: []
    base_frame: null
    imu: imu
    twist: cmd_vel
    damp: damp
    joy: joy
    e_stop: e_stop
  guard:
    command_grace: 0.06
    guard_timeout: 0.15
    dead_man_button: null
    dead_man_timeout: 0.15
    speed_scale: null
    wary_speed: 0.6
    joint_states_timeout: 0.25
    max_speed: null
    rate: null
    max_step: 0.6
    max_effort: null
    workspace: null
    clearance: 0.02
    first_contact: true
    tracking_error: 0.25
    tracking_time: 0.3
    ease_in: 1.0
    tool_error: null
    object_timeout: 0.5
    target_timeout: 1.0
    max_tilt: 0.7
    imu_timeout: 0.1
    twist_timeout: 0.5
  standin:
    delay: 0.015
    delay_jitter: 0.0
    gain: 0.7
    stiffness: null
    damping: null
    max_effort: null
    no_load_speed: null
    armature: null
    viscous: null
    friction: 0.0
    load_friction: 0.0
    stiction: 0.0
    sag: 0.0
    dead_band: 0.0
    backlash: 0.0
    mass: 1.0
    inertia: 1.0
    payload: 0.0
    signs: {}
    zeros: {}
    resolution: 0.0
    position_noise: 0.0
    object_friction: 1.2
    object_mass: 1.5
    object_lag: 0.08
    object_noise: 0.002
    object_turn_noise: 0.03
    object_dropouts: 0.0
    object_gap: 0.2
    hung: false
    trunk_payload: 0.0
    trunk_shift:
    - 0.0
    - 0.0
    floor_friction: 0.8
    tilt_noise: 0.0
    gyro_noise: 0.0
record:
  seconds: 60.0
  clearance: 0.02
log:
  units: auto
  calibration: null
  prefix: ''
  rate: null
  time_unit: auto
  command_offset: 0.0
grounding:
  method: ensemble
  memory: 0.6
  members: 4
  spread: 1.0
  held_out: 0.2
  fields: null
  blend: 1.0
train:
  algorithm: ppo_lagrangian
  target: sim
  steps: 64
  cost_limit: 0.5
  cost_limits: {}
  cost_margin: 0.35
  envs: 2
  epoch_steps: 32
  passes: 5
  minibatch: 16
  mirror: true
  learning_rate: 0.002
  policy_rate_share: 1.0
  critics_first: 0.0
  final_learning_rate: 0.0001
  discount: 0.96
  baseline: network
  gae_lambda: 0.8
  reward_scale: 1.0
  entropy_bonus: 0.0
  max_gradient_norm: 0.5
  evaluations: 1
  patience: null
  evaluation_episodes: 2
  snapshots: none
  wandb: null
  ray_address: null
  curriculum: []
  network:
    kind: mlp
    hidden:
    - 4
    activation: relu
    output: clipped
    initial_std: 0.5
    convolutions:
    - - 16
      - 3
      - 1
    - - 16
      - 3
      - 1
    memory: 64
    features: none
    feature_widths:
    - 64
    last_action: false
    layer_norm: false
    truncation: 16
  pretrain:
    share: 0.0
    envs: null
  multiplier:
    proportional: 0.1
    integral: 0.02
    derivative: 0.1
    largest_error: 3.0
    smoothing: 0.7
  ppo:
    objective: clipped
    clip: 0.2
    target_kl: 0.01
    max_kl: 0.05
  trust_region:
    max_kl: 0.01
    iterations: 10
    damping: 0.1
    backtracks: 10
    shrink: 0.8
  replay:
    capacity: 200000
    warm_up: 16
    burst_steps: 16
    updates_per_step: 0.25
    target_rate: 0.005
  sac:
    initial_temperature: 0.1
    entropy_per_action: -1.0
  ddpg:
    noise: 0.2
    reversion: 0.15
  dqn:
    grid: 5
    initial_epsilon: 1.0
    final_epsilon: 0.05
    exploration_share: 0.2
    target_interval: 128
  es:
    noise: 0.05
    episodes: 2
    workers: 2
    weight_decay: 0.005
run:
  episodes: 20
  rounds: 1
  further_rounds: 1
  compare: false
