# MindSpore for the CPU, with pytest, for bench.mindspore (an 800 MB download).
ARG BASE=debian:bookworm
FROM $BASE

# Debian 12 has Python 3.11, and MindSpore supports nothing newer than 3.12. Its wheel does not bring libgomp.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 python3-venv \
    && rm -rf /var/lib/apt/lists/*

ARG MINDSPORE=mindspore==2.10.0
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir "$MINDSPORE" pytest
ENV PATH=/opt/venv/bin:$PATH
