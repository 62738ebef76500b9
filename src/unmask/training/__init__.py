"""Recipes: each turns speech and noise into a model."""
