"""`bench.init`: recognises a repository's benchmarks, and writes its project file and CI job."""
