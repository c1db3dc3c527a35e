"""The equations of the limit n, d → ∞: closed forms for ridge, series, and fixed points for any convex loss."""
