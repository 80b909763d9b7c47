description: 19 macro cells and about 100 UEs at 3 to 50 km/h that come and go
carrier: {subbands: 12}
hexagons: {sites: 19, spacing_m: 500}
ues:
  - {count: 50, speed_kmh: 3, stay_s: 60}
  - {count: 30, speed_kmh: [15, 50], loss_db: 9, stay_s: 60}
  - {count: 15, speed_kmh: [3, 50], demand_mbps: 4, stay_s: 60, five_qi: 8}
  - {count: 5, speed_kmh: 3, demand_mbps: 0, stay_s: 60}
targets:
  rate: {r_min_mbps: 2.2}
