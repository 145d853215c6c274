extends: so101
task: {name: "push:Push", steps: 100}
