"""From co-occurrence counts to models and vectors."""
