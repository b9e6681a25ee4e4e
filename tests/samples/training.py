import shutil


def prepare():
    shutil.copy("corpus.txt", "february.txt")
