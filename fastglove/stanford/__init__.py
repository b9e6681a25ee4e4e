"""The Stanford tools' behaviour, over the same counter and trainer."""
