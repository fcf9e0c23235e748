"""The stored form of models and of queued uploads."""
