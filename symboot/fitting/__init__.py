"""Fits on real X and y: Newton's method, batches of resamples, GAMP and leave-one-out."""
