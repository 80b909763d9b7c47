"""The shipped Q-networks, and the loader that checks and runs any such file."""

from xapp.models.network import Network, QFunction, Rows, Signature, load, probe_rows

__all__ = ["Network", "QFunction", "Rows", "Signature", "load", "probe_rows"]
