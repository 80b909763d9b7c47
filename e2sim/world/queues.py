"""Each UE's downlink buffer: first in, first out, with a discard timer."""

import numpy as np

from e2sim.world.arrays import TICK_S, Floats
from xapp.jit import kernel

PACKET_BITS = 12_000
DISCARD_TICKS = 50

TICKS, OFFERED, SERVED, DROPPED, SHARE, WAITED = range(6)
"""The columns of a tally: ticks, three counts of bits, time share, and bits times seconds."""
COLUMNS = 6


@kernel
def serve(
    tick: int,
    demand_bps: Floats,
    arrived_bits: Floats,
    rate_bps: Floats,
    share: Floats,
    burst_bps: Floats,
    queue_bits: Floats,
    backlog_bits: Floats,
    tally: Floats,
) -> None:
    """Run all (slots,) buffers for one tick, and write what happened to `tally` (slots, COLUMNS).

    `queue_bits` (slots, DISCARD_TICKS) is a ring by tick of arrival, and `backlog_bits` its sum.
    A bit's delay is the ticks that it waited, and the time to send its packet.
    """
    for ue in range(len(share)):
        room = rate_bps[ue] * share[ue] * TICK_S
        served, waited, dropped = room, 0.0, 0.0
        if demand_bps[ue] < np.inf:
            served = 0.0
            queue_bits[ue, tick % DISCARD_TICKS] = arrived_bits[ue]
            oldest = DISCARD_TICKS - 1 if backlog_bits[ue] > 0 else 0
            for age in range(oldest, -1, -1):
                place = (tick - age) % DISCARD_TICKS
                sent = min(queue_bits[ue, place], room - served)
                queue_bits[ue, place] -= sent
                served += sent
                waited += sent * age * TICK_S
            if served > 0:
                waited += served * PACKET_BITS / burst_bps[ue]
            dropped = queue_bits[ue, (tick + 1) % DISCARD_TICKS]
            queue_bits[ue, (tick + 1) % DISCARD_TICKS] = 0
            left = backlog_bits[ue] + arrived_bits[ue] - served - dropped
            # Rounding must not leave a sliver of a bit that keeps the buffer busy.
            backlog_bits[ue] = left if left > 1e-3 else 0.0
        tally[ue, OFFERED] = arrived_bits[ue]
        tally[ue, SERVED] = served
        tally[ue, DROPPED] = dropped
        tally[ue, SHARE] = share[ue]
        tally[ue, WAITED] = waited
