"""Audio files in and out, block by block, and the checks on arrays."""
