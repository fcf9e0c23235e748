"""Rebuild Zou et al.'s tables and figures, and test Miao et al.'s claim."""
