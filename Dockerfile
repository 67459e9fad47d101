# Any image with glibc 2.28, Python 3.11 or later, its venv module, a shell and `sleep` will do.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ONLY_BINARY=:all:
WORKDIR /source
COPY requirements.lock requirements-image.lock ./
# The build backend has its own venv, and takes its versions from the full lock.
RUN grep -o '^[a-z][^\\]*' requirements.lock > versions.txt \
    && python3 -m venv /opt/backend \
    && /opt/backend/bin/pip install --constraint versions.txt hatchling
# pip stays, so that a derived image can install plugins.
RUN python3 -m venv /opt/berth \
    && /opt/berth/bin/pip uninstall --yes setuptools \
    && /opt/berth/bin/pip install --compile --require-hashes --requirement requirements-image.lock
COPY pyproject.toml README.md LICENSE ./
COPY scheduler scheduler
RUN /opt/backend/bin/hatchling build --target wheel \
    && /opt/berth/bin/pip install --compile --no-deps dist/*.whl \
    && /opt/berth/bin/pip check

FROM ${BASE}
COPY --from=build /opt/berth /opt/berth
ENV PATH=/opt/berth/bin:${PATH} PYTHONUNBUFFERED=1
# The base ships no bytecode, and a read-only root cannot cache any. Importing the servers
# compiles the part of the standard library that they use.
RUN python -c "import uvloop, scheduler.cli.main, scheduler.live.service, scheduler.server.service"
USER 65532:65532
ENTRYPOINT ["berth"]
