"""The running process: settings, wiring, servers and metrics."""
