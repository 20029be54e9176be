"""What all reports share: the base template, style, charts and wording."""
