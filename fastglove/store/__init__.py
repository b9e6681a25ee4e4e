"""The record store: a sparse matrix as shuffled records in tiles, in memory or on disk."""
