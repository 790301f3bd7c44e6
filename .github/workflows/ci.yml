name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  # Lint, types, and the tests with the CUDA and MPI extras too.
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/run

  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.12", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python -m pip install --editable ".[dev,dask]"
      - run: python -m pytest -n auto

  benchmarks:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      # HEAD is the pull request merged into its base, which is the first parent.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install "asv>=0.6.6" virtualenv
      - run: asv machine --yes
      # Shared machines are noisy, hence the wide factor.
      - run: asv continuous --factor 1.5 --show-stderr HEAD~1 HEAD
      # The step above prints no table if a benchmark fails on either commit.
      - if: ${{ !cancelled() }}
        run: asv compare --factor 1.2 --only-changed HEAD~1 HEAD >> "$GITHUB_STEP_SUMMARY"
