"""Containers as targets, and the toolchain images that they run."""

from benchlab.targets.hops.docker.hop import DockerHop

__all__ = ["DockerHop"]
