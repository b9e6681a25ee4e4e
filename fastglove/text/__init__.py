"""Sources of text, the ways to split it, and vocabularies."""
