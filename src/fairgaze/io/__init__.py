"""Pictures, video, tables and data sets in; files out, safely."""
