"""Figures, claims and the `hopt` command."""
