# The hosts change every week. This fails when a new release breaks what we record.
name: Latest hosts

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  live:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal -t wasm32-wasip1
          rustup default 1.95
      - name: Allow the namespaces that the live tests run in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/live
        env:
          HOSTS: latest
      - name: Name the versions that ran
        if: always()
        run: ls ~/.cache/skill-audit-tools
