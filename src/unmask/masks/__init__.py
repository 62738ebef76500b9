"""Ideal masks and local SNR, from separate speech and noise."""
