"""An audit in words: its page, and the summary for a terminal or a notebook."""
