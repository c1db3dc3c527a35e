"""Running one SymPy expression in many arithmetics: floats with error bounds, balls, series."""
