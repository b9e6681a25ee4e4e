"""From a corpus to its counts, in three stages: read, choose the vocabulary, count pairs."""
