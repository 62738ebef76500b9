"""Scoring models on the same mixtures, after May and Dau (2015)."""
