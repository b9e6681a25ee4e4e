"""From any source of text to token ids and a vocabulary."""
