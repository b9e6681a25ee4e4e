"""The GloVe paper's claim: nonzero cells, and so an epoch's time, grow about as tokens ** 0.8."""

import pytest

from fastglove.scaling import measure_scaling

ENOUGH_TOKENS = 8_000_000


def test_the_scaling_law(corpus):
    scaling = measure_scaling(corpus, window=15, prefixes=5, skipgram=True)
    exponents = scaling.exponents
    print()
    for name, (value, error) in exponents.items():
        print(f"{name} exponent: {value:.2f} ± {error:.2f}")
    if (tokens := scaling.prefixes[-1].tokens) < ENOUGH_TOKENS:
        pytest.skip(f"reported only: {tokens:,} tokens are fewer than {ENOUGH_TOKENS:,}")
    assert 0.7 <= exponents["nonzero"].value <= 0.9
    assert exponents["pair"].value == pytest.approx(1, abs=0.07)
    assert exponents["epoch_time"].value < exponents["skipgram_time"].value
