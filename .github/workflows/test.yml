name: test

on:
  push:
    branches: ["**"] # A tag is tested by release.yml.
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: Kubernetes ${{ matrix.kubernetes }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {kubernetes: 1.34.3, tests: ""}
          - {kubernetes: 1.29.4, tests: e2e}
    env:
      BERTH_SANDBOX_VERSION: ${{ matrix.kubernetes }}
      TESTS: ${{ matrix.tests }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/berth
          # These files name the programs that the tests download.
          key: >-
            berth-${{ runner.arch }}-${{ matrix.kubernetes }}-${{ hashFiles(
            'scheduler/sandbox/binaries.py', 'release/helm.py',
            'e2e/support/prom*.py', 'tests/release/test_workflows.py') }}
      - run: make test ARGS="$TESTS"
