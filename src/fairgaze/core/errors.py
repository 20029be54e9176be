class InputError(ValueError):
    """A fault that the user can mend. The message names the file, row and cause; the CLI shows it and exits with 2."""
