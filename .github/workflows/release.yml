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
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: actions/download-artifact@v4
        with:
          name: zellij
      - name: Build and pack
        run: |
          binary=$(scripts/build-release)
          test "$("$binary" --version)" = "skill-audit ${GITHUB_REF_NAME#v}"
          name=skill-audit-$GITHUB_REF_NAME-$(rustc --print host-tuple)
          mkdir -p "$name/completions" dist
          cp "$binary" skill-audit-zellij.wasm README.md CHANGELOG.md LICENSE "$name"
          "$binary" man >"$name/skill-audit.1"
          for shell in bash zsh fish; do
            "$binary" completions "$shell" >"$name/completions/skill-audit.$shell"
          done
          tar -czf "dist/$name.tar.gz" "$name"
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

  publish:
    needs: [binary, zellij]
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
          sha256sum skill-audit* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes skill-audit* SHA256SUMS
