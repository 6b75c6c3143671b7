"""What the program puts on PYTHONPATH. It imports nothing of the package."""
