"""Other detectors' output as it comes, as face tables. docs/other-detectors.md gives each one's conventions."""
