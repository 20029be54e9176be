"""`audit` and `compare`: their tables, their gate and their report."""
