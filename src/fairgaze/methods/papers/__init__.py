"""The two papers' detectors."""
