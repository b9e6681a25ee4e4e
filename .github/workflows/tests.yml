# Runs the tests and the lint on each system. `make test` and `make lint` do the same here.
name: Tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        # Windows builds with the MinGW GCC that the image has on its path.
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install --editable ".[lint]"
      - run: python -m pytest -rs
      - run: .ci/lint
