"""The part of tuning that knows of eyes: what is judged, which thresholds move, the learned rule and the export."""
