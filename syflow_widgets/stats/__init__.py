"""Target cells, scores, exact sweeps and hold-out tests, in NumPy."""
