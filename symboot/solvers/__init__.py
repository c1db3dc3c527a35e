"""Fixed points and minima of any system of equations. Nothing here knows of regression."""
