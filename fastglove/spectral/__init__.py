"""From counts to vectors without gradients: transforms, explicit vectors and SVD."""
