# An SO-101 lifts a 3 cm cube, and sets it down on a target.
extends: so101-push
robot:
  name: so101-pick
  model: so101-gripper.xml
  gripper: gripper
  home: {shoulder_lift: -0.45, elbow_flex: 0.55, wrist_flex: 1.35, gripper: 0.4}
task:
  name: pick_place
  object: {sides: [0.03, 0.03, 0.03], mass: 0.02}
  start_area: [[0.18, -0.09], [0.24, 0.09]]
  target_area: [[0.18, -0.09], [0.24, 0.09]]
  distance: [0.05, 0.2]
train:
  steps: 1_000_000
run:
  rounds: 1
