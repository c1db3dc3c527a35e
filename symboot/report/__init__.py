"""LaTeX tables, figures and the full report."""
