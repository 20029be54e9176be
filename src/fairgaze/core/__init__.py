"""What every other package speaks of: the schema, Faces, Settings and errors."""
