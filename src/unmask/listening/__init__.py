"""Listening tests: stimuli, the page that plays them, and the results."""
