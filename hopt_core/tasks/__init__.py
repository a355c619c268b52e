"""The problems to solve."""
