"""The full fit of Huber regression and the lasso in mpmath, for values that cancel or underflow in floats.

The unknowns are v and the squared distance ρ − 2m + q from the teacher.
"""

import mpmath

mp = mpmath.mp.clone()
mp.dps = 40


def _beyond(edge, variance):
    """For x ~ N(0, variance) and the excess (|x| − edge)₊: the chance that it is not 0, its mean, its square's."""
    deviation = mp.sqrt(variance)
    chance, density = 2 * mp.ncdf(-edge / deviation), 2 * mp.npdf(edge, 0, deviation)
    mean = variance * density - edge * chance
    return chance, mean, variance * chance - edge * mean


def _solve(overlaps, rho):
    """v, m and q. The last step gives a tiny value its relative accuracy."""

    def change(v, distance):
        new_v, m, q = overlaps(v, distance)
        return new_v - v, rho - 2 * m + q - distance

    point = mp.matrix([1, rho])
    for _ in range(40):  # to within reach of Newton's method
        point += mp.matrix(change(*point)) / 2
    return overlaps(*mp.findroot(change, tuple(point)))


def _quantities(rho, v, m, q, q12):
    return {"v_fr": float(v), "var_true": float(q - q12), "bias2_true": float(rho - 2 * m + q12)}


def huber(alpha, lam, threshold, rho=1, Delta=1, outliers=0, outlier_scale=10):
    def overlaps(v, distance):
        v_hat = q_hat = 0
        for share, noise in ((1 - mp.mpf(outliers), Delta), (outliers, Delta * outlier_scale**2)):
            variance = (distance + noise) / (1 + v) ** 2  # of the residual that g clips
            clipped, excess, excess2 = _beyond(threshold, variance)
            v_hat += alpha * share * (1 - clipped) / (1 + v)
            q_hat += alpha * share * (variance - 2 * excess * threshold - excess2)
        v = 1 / (lam + v_hat)
        return v, v * v_hat * rho, v**2 * (v_hat**2 * rho + q_hat)

    v, m, q = _solve(overlaps, rho)
    return _quantities(rho, v, m, q, m**2 / rho)


def lasso(alpha, lam, rho=1, Delta=1, density=1):
    """A coefficient is θ* + N(0, noise), shrunk towards zero by `edge`."""
    teacher = rho / mp.mpf(density)

    def edge_and_noise(v, distance):
        return lam * (1 + v) / alpha, (distance + Delta) / alpha

    def overlaps(v, distance):
        edge, noise = edge_and_noise(v, distance)
        signal, null = mp.matrix(_beyond(edge, teacher + noise)), mp.matrix(_beyond(edge, noise))
        active, _, q = density * signal + (1 - mp.mpf(density)) * null
        return active * (1 + v) / alpha, rho * signal[0], q

    v, m, q = _solve(overlaps, rho)
    edge, noise = edge_and_noise(v, rho - 2 * m + q)

    def squared_mean(theta):
        mean = (_beyond(edge - theta, noise)[1] - _beyond(edge + theta, noise)[1]) / 2
        return mean**2 * mp.npdf(theta, 0, mp.sqrt(teacher))

    return _quantities(rho, v, m, q, 2 * density * mp.quad(squared_mean, [0, edge, 2 * edge, mp.inf]))
