"""A simulated RAN and RIC platform that speak the real protocols."""
