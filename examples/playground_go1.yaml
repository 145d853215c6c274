# The layout of MuJoCo Playground's joystick policy for the Go1, for `sim2real import --layout`.
rate: 50
joints: [FR_hip, FR_thigh, FR_calf, FL_hip, FL_thigh, FL_calf, RR_hip, RR_thigh, RR_calf, RL_hip, RL_thigh, RL_calf]
stance: [0.1, 0.9, -1.8, -0.1, 0.9, -1.8, 0.1, 0.9, -1.8, -0.1, 0.9, -1.8]
stiffness: 35
damping: 0.5
action_scale: 0.5
observation: [base_velocity, angular_velocity, projected_gravity, joint_positions, joint_velocities, last_action, twist]
