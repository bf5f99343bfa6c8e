"""A target at the end of a chain of hops, driven through a POSIX shell."""
