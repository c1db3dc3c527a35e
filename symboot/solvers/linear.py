"""Small linear systems, on lists: one code for floats, Arb and batches, without NumPy's cost for each call."""

from collections.abc import Sequence

from symboot.algebra.reals import Real, longest

Vector = Sequence[Real]
Matrix = Sequence[Vector]  # [row][column]


def solve_shifted(matrix: Matrix, shift: float, sides: Matrix) -> tuple[list[list[Real]], Real]:
    """x with (shift·I − matrix)x = b for each b in `sides`, and the determinant. If that is 0 there is no x.

    It is Gaussian elimination with partial pivoting, on matrix − shift·I.
    """
    n = len(matrix)
    if n == 1:
        gap = shift - matrix[0][0]
        return ([], 0.0) if longest(gap) == 0 else ([[side[0] / gap] for side in sides], gap)
    rows = list(map(list, matrix))
    for k, row in enumerate(rows):
        row[k] = row[k] - shift
        for side in sides:
            row.append(side[k])
    width = n + len(sides)
    determinant: Real = 1.0
    for k in range(n):
        top = rows[k]
        for i in range(k + 1, n):
            if longest(rows[i][k]) > longest(top[k]):
                rows[k], rows[i], top, determinant = rows[i], top, rows[i], -determinant
        pivot = top[k]
        if longest(pivot) == 0:
            return [], 0.0
        determinant = -determinant * pivot
        for row in rows[k + 1 :]:
            factor = row[k] / pivot
            for j in range(k + 1, width):
                row[j] = row[j] - factor * top[j]
    solutions = []
    for column in range(n, width):
        x: list[Real] = [0.0] * n
        for k in range(n - 1, -1, -1):
            row = rows[k]
            total = row[column]
            for j in range(k + 1, n):
                total = total + row[j] * x[j]
            x[k] = -total / row[k]
        solutions.append(x)
    return solutions, determinant
