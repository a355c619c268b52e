"""Algorithms that see only samples."""
