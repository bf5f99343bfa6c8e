# Builds and runs Bolt: compilers for this machine and AArch64, OpenMP, OpenCL, Protocol Buffers and adb.
ARG BASE=debian:trixie
FROM $BASE

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        adb ca-certificates cmake file g++ g++-aarch64-linux-gnu git libflatbuffers-dev libjpeg-dev libjsoncpp-dev \
        libprotobuf-dev make ocl-icd-opencl-dev protobuf-compiler python3 unzip wget \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*
