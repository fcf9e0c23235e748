"""The HTTP layer: thin routes over the registry, the job queue and the engine."""
