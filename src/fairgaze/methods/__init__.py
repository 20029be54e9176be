"""Pixels in, measurements out. A method decides nothing."""
