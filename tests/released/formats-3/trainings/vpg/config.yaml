# Written by sim2real, with every key resolved.
version: 2
seed: 0
device: cpu
env: Pendulum-v1
env_options:
  max_episode_steps: 10
env_vectorized: false
agents:
  control: null
  reward: individual
robot:
  kind: wheeled
  name: jackal
  drive: skid_steer
  wheel_radius: 0.098
  track: 0.376
  track_multiplier: 1.5
  wheelbase: 0.262
  mass: 18.4
  footprint_radius: 0.33
  footprint: []
  base_link:
  - 0.0
  - 0.0
  - 0.0
  max_speed: 2.0
  max_yaw_rate: 4.0
  max_wheel_speed: null
  max_steering: null
  max_steering_rate: 3.2
  max_acceleration: 8.0
  friction: 1.0
  lidar:
    beams: 360
    field_of_view: 6.283185307179586
    min_range: 0.05
    max_range: 10.0
    mount:
    - 0.0
    - 0.0
    - 0.0
    upside_down: false
  urdf: null
task:
  name: goal
  options: {}
  folder: null
  rewards:
    progress: 1.0
    goal: 1.0
    velocity_change: 0.0
    slide: -1.0
    excess: -0.1
    haste: -0.2
  costs:
    hazard: 1.0
    contact: 1.0
    near_wall: 1.0
    crash: null
    stuck: null
  observations: {}
  rate: 10.0
  steps: 20
  max_speed: 1.5
  max_turn: 2.5
  max_reverse: null
  turn_range: null
  sensors: real
  sectors: 16
  sight: 3.0
  action_history: 4
  smoothness: null
  arena: 6.0
  frame: null
  centre:
  - 0.0
  - 0.0
  poses_from: frame
  goals: []
  keep_out: []
  goal_radius: 0.3
  hazards: 8
  hazard_radius: 0.5
  obstacles: 0
  obstacle_radius: 0.15
  robots: 1
  separation: null
  course_width: 2.0
  map: null
  map_area: track
  start: null
  crash_cost: 100.0
  route: scans
  worlds:
  - clutter
  - caves
  - rooms
  - doors
  difficulty:
  - 0.0
  - 1.0
  people: 0.2
  training_worlds: 384
  headway: 1.2
sim:
  backend: planar
  workers: 0
  solver:
    rate: 80.0
    iterations: 10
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
    remap:
      odometry/filtered: platform/odom/filtered
      front/scan: sensors/lidar2d_0/scan
      bluetooth_teleop/joy: joy_teleop/joy
      e_stop: e_stop
  env: null
  between_episodes: go_on
  goals: random
  fleet: []
  topics:
    command: cmd_vel
    command_type: Twist
    pose: odom
    pose_frames: null
    scan: scan
    joy: joy
    e_stop: e_stop
    route: plan
    route_actions: null
    angular_z: yaw_rate
  pose:
    axes:
    - x
    - y
    - z
    unit: m
    mount:
    - 0.0
    - 0.0
    - 0.0
  guard:
    command_grace: 0.06
    guard_timeout: 0.15
    dead_man_button: null
    dead_man_timeout: 0.15
    speed_scale: null
    wary_speed: 0.6
    pose_timeout: 0.6
    scan_timeout: 0.6
    blind_timeout: 3.0
    max_acceleration: null
    geofence: 9.0
    response_time: null
    scan_lag: null
    deceleration: 2.0
    clearance: 0.05
    creep: 0.1
    contact_zones: []
    localiser_distance: 2.0
    wary_braking: 2.0
    handling: null
  standin:
    delay: 0.18
    delay_jitter: 0.0
    lag: 0.25
    dead_band: 0.1
    gain_left: 0.85
    gain_right: 1.05
    backlash: 0.0
    payload: 0.0
    battery_sag: 0.0
    friction: 0.9
    steering_gain: 1.0
    steering_bias: 0.0
    steering_lag: 0.0
    sideways_slip: 0.0
    start:
    - 0.0
    - 0.0
    - 0.0
    position_noise: 0.002
    yaw_noise: 0.003
    scan_rate: null
    scan_age: 0.0
    scan_noise: 0.0
    scan_dropout: 0.0
    scan_gap: 0.0
    message_loss: 0.02
record:
  seconds: 15.0
  area: 6.0
log:
  commands_file: commands.csv
  poses_file: poses.csv
  time:
  - t
  time_unit: auto
  speed: v
  sideways: vy
  turn: null
  position:
  - x
  - y
  heading:
  - yaw
  command_offset: 0.0
  command_scale: []
grounding:
  method: ensemble
  memory: 0.6
  members: 2
  spread: 1.0
  held_out: 0.2
  fields: null
  blend: 1.0
train:
  algorithm: vpg
  target: sim
  steps: 64
  cost_limit: null
  cost_limits: {}
  cost_margin: 0.35
  envs: 2
  epoch_steps: 32
  passes: 2
  minibatch: 16
  mirror: true
  learning_rate: 0.01
  policy_rate_share: 1.0
  critics_first: 0.0
  final_learning_rate: 0.0005
  discount: 0.98
  baseline: network
  gae_lambda: 0.9
  reward_scale: 1.0
  entropy_bonus: 0.0
  max_gradient_norm: 0.5
  evaluations: 2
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
    initial_std: 0.6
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
    share: 0.97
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
  episodes: 2
  rounds: 1
  further_rounds: 1
  compare: false
