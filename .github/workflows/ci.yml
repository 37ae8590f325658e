name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    # .ci/run installs Debian's packages. Ubuntu's chromium is only a snap.
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  # pip takes the pure wheel wherever no compiled one fits.
  pure:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - run: pipx run build
        env:
          NIRPY_COMPILE: "0"
      - run: |
          pip install "$(echo dist/*.whl)[prove]"
          python tools/check_install.py interpreted
      - uses: actions/upload-artifact@v4
        with:
          name: dist-pure
          path: dist/

  compiled:
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pipx run "cibuildwheel>=3.2,<5" --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: dist/
