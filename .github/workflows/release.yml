name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  binary:
    needs: zellij
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal -c llvm-tools && rustup default 1.95
      - uses: actions/download-artifact@v4
        with:
          name: zellij
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Build and pack
        run: |
          binary=$(SKILL_AUDIT_EMBED_WASM=$PWD/skill-audit-zellij.wasm scripts/build-release)
          test "$("$binary" --version)" = "skill-audit ${GITHUB_REF_NAME#v}"
          scripts/package dist "$(rustc --print host-tuple)" "$binary"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/

  zellij:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal -t wasm32-wasip1 && rustup default 1.95
      - run: mkdir dist && cp "$(integrations/zellij/build.sh)" dist/
      - uses: actions/upload-artifact@v4
        with:
          name: zellij
          path: dist/

  launcher:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: scripts/package dist
      - uses: actions/upload-artifact@v4
        with:
          name: launcher
          path: dist/

  publish:
    needs: [binary, zellij, launcher]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish with checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum skill[-_]audit* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes skill[-_]audit* SHA256SUMS
