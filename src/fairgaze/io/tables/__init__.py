"""Table files: their cells, their cleaning and checking, and writing them."""
