name: kind

on:
  push:
    branches: ["**"] # A tag is tested by release.yml.
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Install the kind that goes with the node image in e2e/installed/kind.py
        run: |
          GOBIN="$RUNNER_TEMP/bin" go install sigs.k8s.io/kind@v0.31.0
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - run: make e2e-kind
