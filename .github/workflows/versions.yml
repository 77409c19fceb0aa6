name: Other versions and containers
on:
  workflow_dispatch:
  schedule:
    - cron: "17 4 * * 1"
  pull_request:
    paths:
      - pyproject.toml
      - Makefile
      - grader/gradescope/**
      - grader/executors/container/**
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        target: [test-lowest, test-newest, test-handouts, test-container]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: make ${{ matrix.target }}
