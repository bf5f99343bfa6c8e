# XRT's tools, PoCL and the FM-index search's Python packages. Mount your own Vitis for emulation.
ARG BASE=debian:trixie
FROM $BASE

# XRT comes from the backports, on the base image's own mirror: Debian 13's package has wrappers without their programs.
RUN apt-get update \
    && mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1) \
    && backports=$(. /etc/os-release && echo "$VERSION_CODENAME-backports") \
    && echo "deb $mirror $backports main" >/etc/apt/sources.list.d/backports.list \
    && apt-get update \
    && apt-get install -y --no-install-recommends pocl-opencl-icd python3-venv \
    && apt-get install -y --no-install-recommends -t "$backports" libxrt-utils libxrt-utils-alveo \
    && rm -rf /var/lib/apt/lists/* \
    && xclbinutil --version | grep Version

# The same versions as the suite's session; a test holds the two together.
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir numpy==2.4.6 pydivsufsort==0.0.23 pyopencl==2026.1.5

# XRT aborts without XILINX_XRT, which Debian does not set.
ENV PATH=/opt/venv/bin:$PATH XILINX_XRT=/usr
