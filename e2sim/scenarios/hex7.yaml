description: 7 macro cells and 42 pedestrians with full buffers
hexagons: {sites: 7, spacing_m: 500}
ues:
  - {count: 42, speed_kmh: 3}
targets:
  rate: {r_min_mbps: 2.6}
