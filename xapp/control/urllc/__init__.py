"""The URLLC loop: uplink grants, task placement, and the downlink rate that results need."""
