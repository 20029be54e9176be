"""`fairgaze demo`: every job once, and one page about it."""
