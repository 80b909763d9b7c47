"""How well each arm did, measured on the simulator's side."""
