def summed(problem, formula, point, tolerance):
    return None
