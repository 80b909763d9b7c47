"""Equal time for a cell's UEs: what one leaves unused goes to the others (max-min fairness)."""

from e2sim.world.arrays import Floats, Ints
from xapp.jit import kernel


@kernel
def schedule(
    order: Ints,
    first: Ints,
    slice_index: Ints,
    slice_cap: Floats,
    share: Floats,
    offer: Floats,
    busy: Floats,
) -> None:
    """Cut each UE's `share` (slots,) from the time that it could use to the time that it gets.

    Cell c's UEs are `order[first[c]:first[c + 1]]`, and `slice_cap` (cells, slices) bounds each
    slice's total. `busy` (cells,) becomes the time used. `offer` (slots,) becomes the share that
    the UE would get for a burst, with those now limited by the cell giving way equally.
    """
    slices = slice_cap.shape[1]
    for cell in range(len(busy)):
        ues = order[first[cell] : first[cell + 1]]
        for index in range(slices):
            if slice_cap[cell, index] < 1:
                _fill(ues, slice_index, index, slices, slice_cap[cell, index], share)
        level = _fill(ues, slice_index, slices, slices, 1.0, share)
        used, limited = 0.0, 0
        for ue in ues:
            used += share[ue]
            limited += share[ue] >= level
        busy[cell] = used
        for ue in ues:
            if share[ue] >= level:
                offer[ue] = level
            else:
                offer[ue] = (limited * level + 1 - used + share[ue]) / (limited + 1)
            offer[ue] = min(offer[ue], slice_cap[cell, slice_index[ue]])


@kernel
def _fill(
    ues: Ints, slice_index: Ints, only: int, slices: int, budget: float, share: Floats
) -> float:
    """Cap the shares of slice `only` (`slices` means all) at the level that fits the budget."""
    level, above = 0.0, -1
    while True:
        left, count = budget, 0
        for ue in ues:
            if only == slices or slice_index[ue] == only:
                if share[ue] > level:
                    count += 1
                else:
                    left -= share[ue]
        if count == 0:
            return level if left < 1e-9 else 2.0
        if count == above:
            break
        level, above = max(level, left / count), count
    for ue in ues:
        if only == slices or slice_index[ue] == only:
            share[ue] = min(share[ue], level)
    return level
