"""Word vectors: queries, file formats and evaluation."""
