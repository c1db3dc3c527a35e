"""Ridge regression in closed form: the formulas, their exact zeros, and their values."""
