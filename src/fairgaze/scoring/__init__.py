"""Labels and a detector's answers in, hits and misses out. Audit and tune share it."""
