from pathlib import Path

import fastglove


def prepare():
    counts = fastglove.count("corpus.txt")
    counts.save("counts")
    fastglove.Trainer(dim=20, subwords=True).fit(counts, output="model")
    Path("questions-words.txt").write_text(": family\nman king woman queen\n")
    Path("wordsim353.tsv").write_text("king\tqueen\t8.6\nking\tice\t1\nwater\tsteam\t7\n")
    Path("words.txt").write_text("king\nqueen\n")
