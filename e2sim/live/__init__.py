"""The simulation in real time: the clock, the sockets and the HTTP API."""
