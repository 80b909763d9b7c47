"""E2 messages as values: bytes in, frozen values out, and back. Nothing here does I/O."""
