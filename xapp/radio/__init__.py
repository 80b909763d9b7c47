"""The link and energy models that the planners and the simulator share."""
