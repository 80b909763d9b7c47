"""The simulator, a Redis-protocol server and the xApp, together on one machine."""
