"""An O-RAN near-RT RIC xApp for interference management and URLLC slicing."""
