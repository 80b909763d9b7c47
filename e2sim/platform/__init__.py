"""Stand-ins for the O-RAN SC RIC's services, on their real protocols and with their quirks."""

from e2sim.platform.assembly import SERVICES, Platform, PlatformSettings
from e2sim.platform.node import Action, E2Node, RanFunction, Subscription, SubscriptionRefusedError

__all__ = [
    "SERVICES",
    "Action",
    "E2Node",
    "Platform",
    "PlatformSettings",
    "RanFunction",
    "Subscription",
    "SubscriptionRefusedError",
]
