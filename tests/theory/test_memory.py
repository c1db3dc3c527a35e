"""What is kept between calls does not grow without end."""

import symboot as sb
from symboot.theory.series import engine


def test_a_shared_field_is_retired_when_it_has_met_many_factors():
    ridge, sizes = sb.Ridge(), []
    for k in range(1, 2 * engine.MOST_FACTORS):
        expansion = (ridge.var_true / (sb.lam + k)).expansion()
        assert expansion.rate().coefficient == sb.Delta / (sb.lam + k)
        sizes.append(len(expansion.lazy.field.factors))
    assert max(sizes) <= engine.MOST_FACTORS + 5
