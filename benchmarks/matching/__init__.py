"""Matching records through a real server."""
