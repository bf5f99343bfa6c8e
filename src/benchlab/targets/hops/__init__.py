"""Hops: the steps from this machine to a remote target."""
