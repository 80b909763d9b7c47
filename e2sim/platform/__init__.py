"""Stand-ins for the O-RAN SC RIC's services, on their real protocols and with their quirks."""

from e2sim.platform.node import Action, E2Node, RanFunction, Subscription, SubscriptionRefusedError

__all__ = ["Action", "E2Node", "RanFunction", "Subscription", "SubscriptionRefusedError"]
