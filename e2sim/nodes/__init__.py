"""E2 nodes and MEC hosts: the parts of the world that the xApp can see and set."""
