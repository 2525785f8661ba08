# An image for each service: `make images` builds them all, from the repository's root.
ARG BASE=python:3.14-slim-bookworm

FROM ${BASE} AS user
RUN useradd --uid 10001 --no-create-home --home-dir /tmp gardenpath
ENV HOME=/tmp PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 HF_HUB_DISABLE_TELEMETRY=1

FROM user AS proxy
RUN apt-get update && apt-get install -y --no-install-recommends haproxy && rm -rf /var/lib/apt/lists/*
COPY deploy/haproxy.cfg /etc/haproxy/haproxy.cfg
USER 10001:10001
ENTRYPOINT ["haproxy", "-W", "-db", "-f", "/etc/haproxy/haproxy.cfg"]

FROM user AS wheel
COPY pyproject.toml README.md LICENSE /source/
COPY services /source/services
RUN pip wheel --no-deps --wheel-dir /wheel /source

# The lock decides every version. Each stage names only what its service imports.
FROM user AS server
COPY requirements.lock /requirements.lock
RUN pip install -c /requirements.lock beautifulsoup4 grpcio grpcio-health-checking grpcio-reflection minio \
    numpy pandas platformdirs prometheus-client protobuf pyarrow typer
EXPOSE 50051 9090
ENTRYPOINT ["gardenpath", "serve", "--listen", "0.0.0.0:50051", "--metrics", "0.0.0.0:9090"]

FROM server AS with-torch
# cpu or cuda.
ARG VARIANT=cpu
# PyTorch's index of CPU builds. Without it pip takes the usual build, which works too but is gigabytes larger.
ARG TORCH_CPU_INDEX=
RUN if [ "$VARIANT" = cuda ]; \
    then pip install -c /requirements.lock torch && python -c "import torch; assert torch.version.cuda"; \
    else pip install -c /requirements.lock ${TORCH_CPU_INDEX:+--index-url $TORCH_CPU_INDEX} torch; fi

FROM with-torch AS models
RUN pip install -c /requirements.lock huggingface-hub safetensors transformers

FROM server AS stats
RUN pip install -c /requirements.lock pygam scipy statsmodels threadpoolctl
COPY --from=wheel /wheel /wheel
RUN pip install --no-deps /wheel/*.whl
USER 10001:10001
CMD ["stats"]

# It also runs the Jobs: training, and detached studies.
FROM with-torch AS trainer
RUN pip install -c /requirements.lock filelock kubernetes loky proclimits psutil python-calamine pyyaml rich \
    safetensors sentencex wordfreq
COPY --from=wheel /wheel /wheel
RUN pip install --no-deps /wheel/*.whl
USER 10001:10001
CMD ["trainer"]

FROM models AS scorer
RUN pip install -c /requirements.lock flask waitress
COPY --from=wheel /wheel /wheel
RUN pip install --no-deps /wheel/*.whl
USER 10001:10001
CMD ["scorer", "--http", "0.0.0.0:8000"]

FROM models AS priming
COPY --from=wheel /wheel /wheel
RUN pip install --no-deps /wheel/*.whl
USER 10001:10001
CMD ["priming"]
