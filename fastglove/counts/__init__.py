"""From token ids to co-occurrence counts, stored as shuffled records in tiles."""
