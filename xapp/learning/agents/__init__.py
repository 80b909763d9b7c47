"""One module per agent. Its `AGENT` is what `xapp train` with the module's name trains."""
