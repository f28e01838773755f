"""What makes it fast: kernels, vectors, random draws, threads and shards. It knows nothing of topics."""
