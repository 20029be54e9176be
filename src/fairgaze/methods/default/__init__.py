"""The default method: a scan proposes faces, a check confirms and aligns them, and the eye net measures both eyes."""
