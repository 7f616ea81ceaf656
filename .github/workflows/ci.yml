name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    # .ci/run installs Debian's packages, and the sandbox's tests need namespaces.
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v4
        with:
          # The install check clones this checkout.
          fetch-depth: 0
      - run: git config --system --add safe.directory '*'
      - run: .ci/run
