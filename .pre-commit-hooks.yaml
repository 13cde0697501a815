- id: skill-audit
  name: skill-audit check
  # pre-commit reads git's input itself, so it is put together again from pre-commit's variables.
  entry: >-
    sh -c 'to=$(git rev-parse "${PRE_COMMIT_TO_REF:-$PRE_COMMIT_LOCAL_BRANCH}") &&
    echo "$to $to $PRE_COMMIT_REMOTE_BRANCH ${PRE_COMMIT_FROM_REF:-$(echo "$to" | tr 1-9a-f 0)}" |
    skill-audit check --pre-push "$PRE_COMMIT_REMOTE_NAME"'
  language: system
  stages: [pre-push]
  pass_filenames: false
  always_run: true

- id: skill-audit-prepare-commit-msg
  name: skill-audit trailer
  entry: sh -c 'skill-audit trailer prepare-commit-msg "$0" || true'
  language: system
  stages: [prepare-commit-msg]
  always_run: true

- id: skill-audit-commit-msg
  name: skill-audit trailer
  entry: sh -c 'skill-audit trailer commit-msg "$0" || true'
  language: system
  stages: [commit-msg]
  always_run: true
