"""Fixed points at finite α for any convex loss and penalty: quadrature, solvers, precision control."""
