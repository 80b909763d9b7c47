"""Clients of the O-RAN SC RIC platform."""
