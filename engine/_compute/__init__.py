"""Arrays, threads, vector lanes and compiled kernels. Nothing here knows of tables or models."""
