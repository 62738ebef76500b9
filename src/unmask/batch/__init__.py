"""Cleaning files and folders: in parallel, atomically, and resuming where a run stopped."""
