description: one OAI cell with two slices, which can be monitored but not controlled
profile: oai
sites:
  - {x_m: 0, y_m: 0}
reach_m: 200
radio: {p_max_dbm: 40}
ues:
  - {count: 4, slice: {sst: 1}}
  - {count: 2, slice: {sst: 2, sd: "000001"}, demand_mbps: 3}
targets:
  rate: {r_min_mbps: 5}
  interactive: {scope: {slice: {sst: 2, sd: "000001"}}, max_delay_ms: 10}
