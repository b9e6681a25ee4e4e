import numpy as np
import pandas as pd

TOPICS = [
    "energy oil solar vigor zeal nuclear weapons threat danger",
    "security social property education jobs hope opportunity civil rights",
]


def prepare():
    random, rows = np.random.default_rng(0), []
    for number in range(24):
        paragraphs = [" ".join(random.choice(TOPICS[n % 2].split(), 20)) for n in range(4)]
        text = "\n\n".join([*paragraphs, "civil rights energy security"])
        rows.append((1850 + 120 * (number % 2), ("Democratic", "Republican")[number // 12], text))
    table = pd.DataFrame(rows, columns=["year", "party", "text"])
    table.to_csv("sotu.csv", index=False)
