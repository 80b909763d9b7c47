"""Reports and policies in, guarded controls out. Does no I/O and is told the time."""
