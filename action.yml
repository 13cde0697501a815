name: skill-audit
description: Report the verdicts in the Skill-Audit trailers of a pull request or a push
inputs:
  range:
    description: The commits to check, as A..B. By default, those of the pull request or the push.
    required: false
  require-record:
    description: Also fail on a commit with no trailer, or whose verdict is unknown
    default: "false"
runs:
  using: composite
  steps:
    - name: Build skill-audit, unless it is on PATH
      shell: bash
      run: |
        command -v skill-audit && exit
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --locked --debug --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/skill-audit"
        echo "$RUNNER_TEMP/skill-audit/bin" >>"$GITHUB_PATH"
    - name: Check the commits
      shell: bash
      env:
        RANGE: ${{ inputs.range }}
        REQUIRE_RECORD: ${{ inputs.require-record }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        TIP: ${{ github.event.pull_request.head.sha || github.sha }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        # The first push of a branch has no earlier commit, and after a forced push it is gone.
        git cat-file -e "$BASE^{commit}" 2>/dev/null || BASE=origin/$DEFAULT_BRANCH
        check=(skill-audit check "--range=${RANGE:-$BASE..$TIP}")
        if [ "$REQUIRE_RECORD" = true ]; then check+=(--require-record); fi
        # The second run fails the step, after it has printed the annotations.
        "${check[@]}" --format markdown >>"$GITHUB_STEP_SUMMARY" || true
        "${check[@]}" --format github
