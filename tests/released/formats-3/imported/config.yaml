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
  name: a1
  model: /opt/sim2real/src/pybullet_data/a1/a1.urdf
  arguments: {}
  base: floating
  joints:
  - FR_hip_joint
  - FR_upper_joint
  - FR_lower_joint
  - FL_hip_joint
  - FL_upper_joint
  - FL_lower_joint
  - RR_hip_joint
  - RR_upper_joint
  - RR_lower_joint
  - RL_hip_joint
  - RL_upper_joint
  - RL_lower_joint
  control: position
  gravity_compensated: null
  stiffness:
    FR_hip_joint: 80.0
    FR_upper_joint: 80.0
    FR_lower_joint: 80.0
    FL_hip_joint: 80.0
    FL_upper_joint: 80.0
    FL_lower_joint: 80.0
    RR_hip_joint: 80.0
    RR_upper_joint: 80.0
    RR_lower_joint: 80.0
    RL_hip_joint: 80.0
    RL_upper_joint: 80.0
    RL_lower_joint: 80.0
  damping:
    FR_hip_joint: 2.0
    FR_upper_joint: 2.0
    FR_lower_joint: 2.0
    FL_hip_joint: 2.0
    FL_upper_joint: 2.0
    FL_lower_joint: 2.0
    RR_hip_joint: 2.0
    RR_upper_joint: 2.0
    RR_lower_joint: 2.0
    RL_hip_joint: 2.0
    RL_upper_joint: 2.0
    RL_lower_joint: 2.0
  servo: null
  max_effort: 33.5
  max_speed: null
  max_acceleration: auto
  limits: {}
  home:
    FL_hip_joint: 0.0
    FL_upper_joint: 0.8
    FL_lower_joint: -1.7
    FR_hip_joint: 0.0
    FR_upper_joint: 0.8
    FR_lower_joint: -1.7
    RL_hip_joint: 0.0
    RL_upper_joint: 0.8
    RL_lower_joint: -1.7
    RR_hip_joint: 0.0
    RR_upper_joint: 0.8
    RR_lower_joint: -1.7
  signs: {}
  zeros: {}
  tool: null
  gripper: null
  table: auto
  keep_out: []
  stance:
  - 0.0
  - 0.9
  - -1.7
  keyframe: auto
  feet: []
  imu: null
task:
  name: walk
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
  rate: 50.0
  steps: 20
  action_history: 3
  smoothness: null
  max_speed: 18.0
  tool_speed: null
  max_effort: null
  spread: 0.8
  goal_radius: null
  keep_out: null
  object:
    sides:
    - 0.04
    - 0.04
    - 0.04
    mass: 0.04
    friction: 0.7
  start_area: null
  target_area: null
  distance: null
  gait: null
  layout:
    joints:
    - FL_hip_joint
    - FL_upper_joint
    - FL_lower_joint
    - FR_hip_joint
    - FR_upper_joint
    - FR_lower_joint
    - RL_hip_joint
    - RL_upper_joint
    - RL_lower_joint
    - RR_hip_joint
    - RR_upper_joint
    - RR_lower_joint
    stance:
      FL_hip_joint: 0.0
      FL_upper_joint: 0.8
      FL_lower_joint: -1.7
      FR_hip_joint: 0.0
      FR_upper_joint: 0.8
      FR_lower_joint: -1.7
      RL_hip_joint: 0.0
      RL_upper_joint: 0.8
      RL_lower_joint: -1.7
      RR_hip_joint: 0.0
      RR_upper_joint: 0.8
      RR_lower_joint: -1.7
    observation:
    - term: base_velocity
      scale: 1.0
      clip: null
      history: 1
      joints: []
      absolute: false
      order: wxyz
      period: null
      waves:
      - sin
      - cos
      phases:
      - 0.0
      values: []
    - term: angular_velocity
      scale: 0.25
      clip: null
      history: 1
      joints: []
      absolute: false
      order: wxyz
      period: null
      waves:
      - sin
      - cos
      phases:
      - 0.0
      values: []
    - term: projected_gravity
      scale: 1.0
      clip: null
      history: 1
      joints: []
      absolute: false
      order: wxyz
      period: null
      waves:
      - sin
      - cos
      phases:
      - 0.0
      values: []
    - term: twist
      scale: 1.0
      clip: null
      history: 1
      joints: []
      absolute: false
      order: wxyz
      period: null
      waves:
      - sin
      - cos
      phases:
      - 0.0
      values: []
    - term: clock
      scale: 1.0
      clip: null
      history: 1
      joints: []
      absolute: false
      order: wxyz
      period: 0.4
      waves:
      - sin
      - cos
      phases:
      - 0.0
      values: []
    - term: joint_positions
      scale: 1.0
      clip: null
      history: 1
      joints: []
      absolute: false
      order: wxyz
      period: null
      waves:
      - sin
      - cos
      phases:
      - 0.0
      values: []
    - term: joint_velocities
      scale: 0.05
      clip: null
      history: 1
      joints: []
      absolute: false
      order: wxyz
      period: null
      waves:
      - sin
      - cos
      phases:
      - 0.0
      values: []
    - term: last_action
      scale: 1.0
      clip: null
      history: 1
      joints: []
      absolute: false
      order: wxyz
      period: null
      waves:
      - sin
      - cos
      phases:
      - 0.0
      values: []
    history_order: oldest_first
    history_by: term
    history_start: first
    action_scale: 0.25
    action_offset: null
    action_clip: 100.0
    target_ranges: null
    twist_ranges: null
  held: null
  max_twist: null
  cadence: 2.5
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
    joint_states_timeout: 0.1
    max_speed: 60.0
    rate: null
    max_step: 3.0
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
    delay: 0.02
    delay_jitter: 0.003
    gain: 0.85
    stiffness: null
    damping: null
    max_effort: null
    no_load_speed: 21.0
    armature: 0.015
    viscous: 0.1
    friction: 0.4
    load_friction: 0.05
    stiction: 0.0
    sag: 0.0
    dead_band: 0.0
    backlash: 0.0
    mass: 1.0
    inertia: 1.0
    payload: 0.0
    signs: {}
    zeros: {}
    resolution: 0.0004
    position_noise: 0.0
    object_friction: 1.0
    object_mass: 1.0
    object_lag: 0.0
    object_noise: 0.0
    object_turn_noise: 0.0
    object_dropouts: 0.0
    object_gap: 0.2
    hung: false
    trunk_payload: 2.0
    trunk_shift:
    - -0.02
    - 0.005
    floor_friction: 0.7
    tilt_noise: 0.01
    gyro_noise: 0.05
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
  cost_limit: 0.02
  cost_limits:
    joint_limit: 10.0
    joint_speed: 10.0
    torque: 10.0
  cost_margin: 0.35
  envs: 2
  epoch_steps: 32
  passes: 4
  minibatch: 16
  mirror: true
  learning_rate: 0.003
  policy_rate_share: 1.0
  critics_first: 0.0
  final_learning_rate: 0.00015000000000000001
  discount: 0.94
  baseline: network
  gae_lambda: 0.8
  reward_scale: 5.0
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
    integral: 0.002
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
  rounds: 2
  further_rounds: 1
  compare: false
