"""Small made-up files with the names and columns that docs/data.md uses."""

import zipfile

import numpy as np
import pandas as pd

from tests.text.test_phrases import phrase_documents


def prepare():
    texts = [" ".join(words).capitalize() + "." for words in phrase_documents(600)]
    with zipfile.ZipFile("novels.zip", "w") as archive:
        archive.writestr("first.txt", "\n\n".join(texts))
    pd.DataFrame({"year": range(1400, 2000), "text": texts}).to_csv("sotu.csv.xz", index=False)

    invoices, codes = np.arange(900) // 6, np.random.default_rng(0).integers(30, size=900)
    names = np.array(["WHITE METAL LANTERN", *(f"MUG {n}" for n in range(29))])
    sales = {"InvoiceNo": invoices, "StockCode": codes, "Description": names[codes]}
    days = invoices.astype("timedelta64[D]")
    sales |= {"InvoiceDate": np.datetime64("2010-12-01") + days, "CustomerID": invoices % 20}
    pd.DataFrame(sales).to_csv("online-retail.csv.gz", index=False)
