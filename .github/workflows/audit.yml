name: Audit the course
on:
  workflow_dispatch:
  pull_request:
    paths: ["assignments/**", "solutions/**", "grader/checks/**"]
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: make audit
