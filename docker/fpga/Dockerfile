# XRT's tools, PoCL and the FM-index search's Python packages. Mount your own Vitis for emulation.
ARG BASE=debian:trixie
FROM $BASE

RUN apt-get update \
    && apt-get install -y --no-install-recommends libxrt-utils libxrt1 pocl-opencl-icd python3-venv \
    && rm -rf /var/lib/apt/lists/*

# The same versions as the suite's session; a test holds the two together.
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir numpy==2.4.6 pydivsufsort==0.0.23 pyopencl==2026.1.5

# XRT aborts without XILINX_XRT, which Debian does not set.
ENV PATH=/opt/venv/bin:$PATH XILINX_XRT=/usr
