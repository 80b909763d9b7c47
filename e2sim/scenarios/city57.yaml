description: 19 sites of 3 sectors and about 570 UEs, indoors, on foot and in cars
radio: {sectors: 3, antenna_gain_dbi: 17}
hexagons: {sites: 19, spacing_m: 500}
ues:
  - {count: 250, speed_kmh: 3, loss_db: 15, stay_s: 120}
  - {count: 120, speed_kmh: 3, stay_s: 120}
  - {count: 110, speed_kmh: 30, loss_db: 9, stay_s: 120}
  - {count: 90, speed_kmh: 3, loss_db: 15, demand_mbps: 2, stay_s: 120, five_qi: 8}
targets:
  rate: {r_min_mbps: 1}
