"""What runs inside a profiled Python process. The cukiln program carries a copy of it."""
