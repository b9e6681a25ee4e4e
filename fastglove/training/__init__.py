"""From counts to a model, by gradient descent."""
