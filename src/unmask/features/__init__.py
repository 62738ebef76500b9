"""What estimators see: envelopes and amplitude modulation spectrograms."""
