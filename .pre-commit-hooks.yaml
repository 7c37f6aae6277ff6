- id: repo-knowledge
  name: Check the change against the committed rules
  description: Needs repo-knowledge on the PATH, and no home, login or network.
  language: system
  entry: repo-knowledge check --text
  args: [--rules, .repo-knowledge/rules, --strict]
  require_serial: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
