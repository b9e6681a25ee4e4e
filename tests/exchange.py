"""`python -m tests.exchange FOLDER` saves this system's work there, and opens every system's."""

import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

import fastglove
from tests.helpers import assert_same_counts, topic_documents, topic_purity


def main(shared):
    documents = [[*line, "é", "词"] for line in topic_documents(lines=2000)]
    counts, trainer = fastglove.count(documents), fastglove.Trainer(dim=20, epochs=8)
    own = shared / sysconfig.get_platform()
    shutil.rmtree(own, ignore_errors=True)
    own.mkdir(parents=True)
    model = trainer.fit(counts, output=own / "model")
    model.vectors.save(own / "vectors.txt", "glove")
    trainer.fit(counts, checkpoint=own / "run", on_epoch=lambda epoch: epoch.stop())
    for saved in sorted(shared.iterdir()):
        theirs = fastglove.load(saved / "model")
        assert theirs.words == model.words
        assert topic_purity(theirs.vectors) > 0.8
        # Each SIMD variant rounds in its own way, so only counts are the same to the bit.
        np.testing.assert_allclose(theirs.loss(counts), model.loss(counts), rtol=0.05)
        assert_same_counts(fastglove.Cooccurrences.load(saved / "run/counts"), counts)
        text = fastglove.Vectors.load(saved / "vectors.txt")
        assert (text.words, text.matrix.tolist()) == (model.words, theirs.vectors.matrix.tolist())
        with tempfile.TemporaryDirectory() as scratch:
            resumed = trainer.fit(shutil.copytree(saved / "run", Path(scratch, "run")))
        assert resumed.history[0] == theirs.history[0]
        np.testing.assert_allclose(resumed.history, theirs.history, rtol=0.05)
        print(f"{own.name} opens the model, counts, text and checkpoint of {saved.name}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
