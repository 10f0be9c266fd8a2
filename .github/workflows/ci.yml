name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # Debian packages the browsers that the tests need; Ubuntu has them only as snaps.
    container:
      image: rust:1.95.0-bookworm
      options: --init --shm-size=2g
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Let git read the checkout
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  package:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux, since a program runs only where glibc is at least as new.
        os: [ubuntu-22.04, macos-14, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build the wheel and the tarball
        run: |
          python -m pip wheel ./sdk-python --wheel-dir packages
          npm ci --ignore-scripts
          npm pack --pack-destination packages
      - name: Install and load both
        run: |
          mkdir "$RUNNER_TEMP/project" && cp packages/* "$RUNNER_TEMP/project" && cd "$RUNNER_TEMP/project"
          python -m pip install ./*.whl
          python -c "import touchline; touchline.connect().close()"
          npm init --yes && npm install ./*.tgz
          node -e "require('touchline').connect().then((client) => client.close())"
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.os }}
          path: packages
