"""Sub-band masks and transmit powers that serve every UE with the least radiated power."""
