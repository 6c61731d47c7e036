"""PyTorch networks and their training. Only the method `gaitbase` imports this package."""
