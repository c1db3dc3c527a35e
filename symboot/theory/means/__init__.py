"""Gaussian means over the teacher's prediction, the label and the fit's noise, by quadrature."""
