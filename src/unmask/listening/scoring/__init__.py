"""Scoring a test: from answers to thresholds, tables and the report."""
