# Any base with Python 3.11 or later will do.
ARG BASE_IMAGE=python:3.11-slim
FROM ${BASE_IMAGE}

COPY . /src
RUN python3 -m venv /opt/sepbench \
    && /opt/sepbench/bin/pip install --no-cache-dir --constraint /src/constraints.txt '/src[peers]' \
    && rm -r /src

# A new named volume takes the owner of the folder that it is mounted on.
RUN useradd --create-home --uid 10001 sepbench \
    && install -d -o sepbench -m 700 /data /data/store /data/tokens \
        /data/tokens/admin /data/tokens/evaluator /data/tokens/reader /data/tokens/worker

ENV PATH=/opt/sepbench/bin:$PATH
USER sepbench
WORKDIR /data
CMD ["sepbench", "--help"]
