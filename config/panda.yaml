# A Franka Panda reaches for targets. Its stand-in has late and soft servos, and carries a load.
robot:
  kind: jointed
  name: panda
  model: panda.xml
  joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
  home: {joint4: -1.571, joint6: 1.571, joint7: 0.785}
  tool: hand
task:
  name: reach
  spread: 0.5
real:
  backend: standin
  standin:
    delay: 0.015
    gain: 0.7
    friction: 0.3
    payload: 0.3
train:
  steps: 600_000
  epoch_steps: 4096
  minibatch: 512
  passes: 4
  learning_rate: 0.003
  discount: 0.96
  gae_lambda: 0.7
  network: {hidden: [128, 64], initial_std: 0.4}
  cost_limit: 2
  evaluations: 1
  evaluation_episodes: 128
run:
  episodes: 50
