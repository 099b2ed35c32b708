"""Target bins, scores, exact sweeps and hold-out tests, in NumPy."""
