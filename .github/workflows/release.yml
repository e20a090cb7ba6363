# docs/releasing.md says how to cut a release.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: The tag is the crate's version
        run: |
          version=$(python3 -c 'import sys, tomllib; print(tomllib.load(sys.stdin.buffer)["workspace"]["package"]["version"])' <Cargo.toml)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and Cargo.toml has $version"
            exit 1
          fi

  build:
    needs: version
    strategy:
      matrix:
        include:
          # Debian 12 keeps the glibc that the binary needs old, and gives the image its libraries.
          - runner: ubuntu-24.04
            image: rust:1.95-bookworm
          - runner: ubuntu-24.04-arm
            image: rust:1.95-bookworm
          - runner: macos-15
          - runner: macos-15-intel
    name: build (${{ matrix.runner }})
    runs-on: ${{ matrix.runner }}
    # With no image there is no container. buildah and the check's network namespace need the privileges.
    container:
      image: ${{ matrix.image }}
      options: --privileged --init
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Prepare Linux
        if: runner.os == 'Linux'
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends buildah ca-certificates iproute2 libc6 libgcc-s1 python3-pip python3-venv
      - name: Prepare macOS
        if: runner.os == 'macOS'
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: actions/setup-python@v6
        if: runner.os == 'macOS'
        with:
          python-version: "3.13"
      - name: Build
        run: MCP_OUTPOST_COMMIT=${GITHUB_SHA::7} .ci/release
      # This packages the binary again, so the files that it tests are those that are uploaded.
      - name: Install each file, and do the main job with it
        run: .ci/install target/dist/mcp-outpost
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error
          compression-level: 0
          retention-days: 7

  # The only job that may write, and it runs none of the repository's code.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: built
      - name: Attach the files to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir files
          mv built/*/mcp* files
          cat built/*/SHA256SUMS >files/SHA256SUMS
          cd files
          sha256sum --strict --check SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" \
            --notes "See [the changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md)." ./*
