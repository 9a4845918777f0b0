# The linters that Debian lacks.
name: lint
channels: [conda-forge]
dependencies:
  - python=3.11
  - numpy=2.4
  - ruff=0.16.9
  - mypy=2.3.0
  - actionlint=1.7.12
