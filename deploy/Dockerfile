# The build context is a checkout, or the source folder that `driftsim stack` writes.
FROM python:3.11.7-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1

# PyPI's torch for Linux brings several gigabytes of CUDA libraries.
RUN pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu

COPY . /source
# Only a checkout has pinned versions.
RUN touch /source/constraints.txt \
    && pip install --constraint /source/constraints.txt /source \
    && rm -r /source \
    && useradd --uid 10001 --create-home driftsim \
    && install --directory --owner driftsim /state

USER 10001
WORKDIR /state
ENTRYPOINT ["driftsim"]
