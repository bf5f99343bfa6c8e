# Builds and runs ARK: compilers for this machine, AArch64 and 32-bit Arm, Ruby, run-time libraries and adb.
ARG BASE=debian:trixie
FROM $BASE

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        adb binutils ca-certificates clang cmake file g++ g++-aarch64-linux-gnu g++-arm-linux-gnueabihf git \
        libdwarf-dev libelf-dev libicu-dev libssl-dev lld make ninja-build patch pkg-config python3 ruby zlib1g-dev \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*
