# From the repository's root:
#   docker build -f launch/Dockerfile -t jaxaffect .
#   docker run --gpus all -v "$PWD:/work" jaxaffect jaxced train --config quick --data posts --workdir runs/a
# The host needs a driver for CUDA 13. JAX's wheels bring the libraries.
FROM nvidia/cuda:13.0.0-base-ubuntu24.04

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY . /opt/jaxaffect
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir '/opt/jaxaffect[cuda]'

# The base image's library path would hide the wheels' CUDA libraries.
ENV PATH=/opt/venv/bin:$PATH LD_LIBRARY_PATH= JAXAFFECT_CACHE=/work/.cache/jaxaffect HF_HOME=/work/.cache/huggingface
WORKDIR /work
CMD ["jaxced", "--help"]
