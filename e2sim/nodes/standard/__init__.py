"""Nodes that offer only what a real stack offers, with its quirks.

They write ASN.1 with asn1tools, so they share no code with the xApp's own KPM and RC codecs.
"""

from e2sim.nodes.standard.oai import OaiNode
from e2sim.nodes.standard.ocudu import OcuduNode

__all__ = ["OaiNode", "OcuduNode"]
