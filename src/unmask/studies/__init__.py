"""Experiments: models scored on seeded mixtures of held-out speech and noise."""
