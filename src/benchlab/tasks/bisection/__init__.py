"""The work of `bench.bisect`: worktrees and builds, A/B trials between them, and the search."""
