# Pick one of the first two; the third also catches commits that bypassed them.
# The gate reads the change from git, so it runs once, always, and its report is shown even when it passes.
- id: dual-brain-gate
  name: dual-brain-gate
  description: Has a second model review the staged change, and blocks on proven findings.
  entry: dual-brain-gate run --hook
  language: python
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  require_serial: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: dual-brain-gate-commit-msg
  name: dual-brain-gate
  description: The same review once the message is written, so that trailers and "fix:" count.
  entry: dual-brain-gate run --hook
  language: python
  stages: [commit-msg]
  always_run: true
  require_serial: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: dual-brain-gate-pre-push
  name: dual-brain-gate
  description: Reviews all the commits of a push as one change.
  entry: dual-brain-gate run --hook
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  require_serial: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"
