"""The defaults and limits of studies, apart from NumPy so that `--help` can show them."""

UNITS = ("text", "document")
LEVEL = 0.9
RESAMPLES = 100
REGROUPINGS = 20  # with fewer, a lone changed word could never be significant
FALSE_DISCOVERY_RATE = 0.05
MOST_REFITS = 10_000
