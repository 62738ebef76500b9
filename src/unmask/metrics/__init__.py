"""Scores. Each takes the reference first and the estimate second."""
