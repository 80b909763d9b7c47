"""The E2SM-RRM controller's cells and UEs, as the status shows them."""

import numpy as np

from xapp.control.controller import Controller
from xapp.control.downlink.carrier import CarrierLoop
from xapp.e2.rrm import CellSetting
from xapp.radio.energy import consumed_w, data_power_w, radiated_w
from xapp.service.status import CellStatus, Status, UeStatus


def describe_radio(controller: Controller, status: Status, now_s: float) -> None:
    states: dict[int, tuple[str, str]] = {}
    settings: dict[int, CellSetting] = {}
    for name, node in controller.nodes.items():
        planned = controller.plan.get(name)
        state = "default" if planned is None else "shadow" if controller.shadow else "controlled"
        if node.silent:
            state = "silent"
        elif node.report:
            shown = planned if planned and controller.shadow else node.report.settings
            settings |= {setting.cell: setting for setting in shown}
        for cell in node.cells:
            states[cell] = name, "exempt" if cell in controller.downlink.exempt else state
    for loop in controller.downlink.loops.values():
        _describe_carrier(loop, states, settings, status)
    for row in status.nodes:
        report = controller.nodes[row.name].report if row.name in controller.nodes else None
        if report and report.suspect_cells:
            row.problems.append(f"absurd values from cells {sorted(report.suspect_cells)[:8]}")
        if not controller.obeys(row.name, now_s):
            row.problems.append("its reports do not follow the controls, so it is left alone")


def _describe_carrier(
    loop: CarrierLoop,
    states: dict[int, tuple[str, str]],
    settings: dict[int, CellSetting],
    status: Status,
) -> None:
    grid, service = loop.grid, loop.service
    ues, short = np.zeros((2, len(grid.cells)), np.intp)
    if service:
        serving = grid.index(service.ues.cell)
        np.add.at(ues, serving, 1)
        np.add.at(short, serving, service.short)
        status.ues += map(
            UeStatus,
            map(str, service.ues.id.tolist()),
            [grid.cells[k].name for k in serving],
            service.rate_mbps.round(3).tolist(),
            service.target_mbps.round(3).tolist(),
            service.short.tolist(),
        )
    now = grid.allocation(settings)
    # A cell radiates data only while it schedules; its busy share stands in for the default's too.
    busy = np.ones(len(grid.cells))
    if service:
        busy = np.where(
            grid.among(set(settings)), np.bincount(serving, service.ues.time_share, len(busy)), 1.0
        )
    radiated, default = (
        radiated_w(data_power_w(power_dbm, share_on * busy), grid.p_max_dbm)
        for power_dbm, share_on in (
            (now.power_dbm, now.subbands_on.mean(axis=1)),
            (grid.p_max_dbm, 1.0),
        )
    )
    consumed, default_consumed = (consumed_w(w, grid.p_max_dbm) for w in (radiated, default))
    for k, cell in enumerate(grid.cells):
        if cell.id in states:
            node, state = states[cell.id]
            status.cells.append(
                CellStatus(
                    id=cell.id,
                    name=cell.name,
                    node=node,
                    state=state,
                    subbands=cell.carrier.subbands,
                    subbands_on=now.subbands_on[k].nonzero()[0].tolist(),
                    power_dbm=now.power_dbm.item(k),
                    p_min_dbm=cell.p_min_dbm,
                    p_max_dbm=cell.p_max_dbm,
                    radiated_w=radiated.item(k),
                    consumed_w=consumed.item(k),
                    default_radiated_w=default.item(k),
                    default_consumed_w=default_consumed.item(k),
                    ues=ues.item(k),
                    ues_short=short.item(k),
                )
            )
