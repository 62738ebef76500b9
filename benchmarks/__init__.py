"""Speed ratios against plain SciPy versions and peers. Run `python -m benchmarks --help`."""
