"""Containers as targets, and the toolchain images that they run."""
