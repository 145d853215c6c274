site_name: sim2real
docs_dir: scripts/manual # links to README.md, docs/ and examples/, so that a page's links work in both places
site_dir: build/manual
use_directory_urls: false # so that it opens from the disk
theme: { name: readthedocs, highlightjs: false }
exclude_docs: __pycache__/
not_in_nav: examples/
strict: true
validation: { omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn }
nav:
  - Start:
      - README.md
      - docs/tutorial.md
      - docs/when-to-use.md
  - Your robot:
      - docs/your-own-robot.md
      - docs/your-own-arm.md
      - docs/your-own-legged-robot.md
      - docs/your-own-policy.md
      - docs/your-own-task.md
      - docs/first-run.md
      - docs/troubleshooting.md
  - Topics:
      - docs/grounding.md
      - docs/joint-parameters.md
      - docs/forecast.md
      - docs/logs.md
      - docs/urdf.md
      - docs/jointed-models.md
      - docs/training.md
      - docs/algorithms.md
      - docs/arm-tasks.md
      - docs/webcam.md
      - docs/navigation.md
      - docs/racing.md
      - docs/teams.md
      - docs/ros.md
      - docs/ros2-control.md
      - docs/lerobot.md
      - docs/unitree.md
      - docs/drivers.md
      - docs/guard.md
      - docs/other-tools.md
  - Reference:
      - docs/usage.md
      - docs/api.md
      - docs/configuration.md
      - docs/glossary.md
  - The project:
      - docs/benchmarks.md
      - docs/reliability.md
      - docs/limits.md
      - docs/extending.md
      - docs/architecture.md
      - CHANGELOG.md
