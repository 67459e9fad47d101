# docs/releasing.md lists what the repository needs before its first release.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash # Naming it turns on pipefail.

env:
  REGISTRY: ${{ vars.REGISTRY }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - name: Check the registry's settings
        env:
          # Only whether they are set: this job has no use for the secrets.
          REGISTRY_USER: ${{ secrets.REGISTRY_USER && 'set' }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD && 'set' }}
        run: |
          : "${REGISTRY:?set this repository variable to HOST or HOST/PATH}"
          : "${REGISTRY_USER:?set this repository secret}"
          : "${REGISTRY_PASSWORD:?set this repository secret}"
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - run: make install
      - name: Check the tag
        run: |
          .venv/bin/python - <<'END'
          import os, pathlib, sys, tomllib, yaml

          project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
          chart = yaml.safe_load(pathlib.Path("charts/berth/Chart.yaml").read_text())
          found = {
              "pyproject.toml's version": project["version"],
              "Chart.yaml's version": chart["version"],
              "Chart.yaml's appVersion": chart["appVersion"],
          }
          tag = os.environ["GITHUB_REF_NAME"]
          for place, version in found.items():
              if tag != f"v{version}":
                  sys.exit(f"the tag is {tag}, but {place} is {version}")
          END
      - run: .venv/bin/hatchling build --target wheel --directory dist
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error

  test:
    needs: build
    uses: ./.github/workflows/test.yml

  kind:
    needs: build
    uses: ./.github/workflows/kind.yml

  registry:
    needs: [test, kind]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@96fe6ef7f33517b61c61be40b68a1882f3264fb8 # v4.2.0
        with:
          platforms: arm64
          cache-image: false
      - uses: docker/setup-buildx-action@37fe631027851001ddb9b187196cc803df7f5f0e # v4.3.0
      - name: Package the chart, with the image as its default
        run: |
          sed -i "s|^  repository: berth$|  repository: $REGISTRY/berth|" charts/berth/values.yaml
          helm package charts/berth --destination dist
          helm template berth dist/berth-*.tgz --namespace berth-system --kube-version 1.34.3 |
            grep -F "image: \"$REGISTRY/berth:${GITHUB_REF_NAME#v}\""
      - name: Log in
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          login=("${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin)
          printf %s "$REGISTRY_PASSWORD" | docker login "${login[@]}"
          printf %s "$REGISTRY_PASSWORD" | helm registry login "${login[@]}"
      - name: Push the image
        run: |
          docker buildx build --push --platform linux/amd64,linux/arm64 \
            --tag "$REGISTRY/berth:${GITHUB_REF_NAME#v}" .
      - name: Push the chart
        run: helm push dist/berth-*.tgz "oci://$REGISTRY/charts"

  # Last, because PyPI takes each version only once.
  pypi:
    needs: registry
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: wheel
          path: dist
      - uses: pypa/gh-action-pypi-publish@dc37677b2e1c63e2034f94d8a5b11f265b73ba33 # v1.14.2
