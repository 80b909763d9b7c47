description: one OCUDU cell with three slices, controlled by KPM, RC and CCC alone
profile: ocudu
sites:
  - {x_m: 0, y_m: 0}
reach_m: 200
radio: {p_max_dbm: 40}
# UEs are numbered from 1 in this order.
ues:
  - {count: 5, slice: {sst: 1}}
  - {count: 5, slice: {sst: 2}, loss_db: 15}
  - {count: 1, slice: {sst: 3}, demand_mbps: 11, five_qi: 82}
targets:
  premium: {scope: {slice: {sst: 2}}, r_min_mbps: 8}
  interactive: {scope: {slice: {sst: 3}}, max_delay_ms: 10}
# OCUDU tells neither the slice of a UE nor its own cell id, so the operator does.
controls:
  quota:
    cells: {gnbd_001_001_000001_0: 16}
    slices:
      - {sst: 1}
      - {sst: 2, ues: [6, 7, 8, 9, 10]}
      - {sst: 3, ues: [11], five_qi: 82}
