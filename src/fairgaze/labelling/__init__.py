"""Making labels: `sample` picks the faces that are worth labelling, and `label` asks about them on a local page."""
