"""A slow, plain solution of the asymptotic equations, which shares no code with symboot.

Overlaps are the paper's m, q and q12, differences are formed as they are defined, and means are direct
quadratures in floats. So a value far below q has few digits, and two nearly equal fits are refused. `tiny_values`
reaches some of those cases in mpmath.
"""
