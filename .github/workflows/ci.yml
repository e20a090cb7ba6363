name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    # The scripts install Debian's packages. buildah, network namespaces and FUSE need the privileges.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22.24.0
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Prepare the container
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends fuse3 python3-pip python3-venv
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
