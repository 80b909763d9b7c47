description: The interference paper's two cells, with both UEs at the edge
carrier: {frequency_ghz: 2.8, bandwidth_mhz: 20, subbands: 8, noise_dbm_per_hz: -150}
channel: {path_loss: cubic, shadowing_db: 0, fading: false}
radio: {p_max_dbm: 40, power_range_db: 60, height_m: 1.5, antenna_gain_dbi: 0}
# The cells have a radius of 400 m, of which the outer fifth is the edge.
sites:
  - {x_m: 0, y_m: 0}
  - {x_m: 800, y_m: 0}
ues:
  - {count: 1, speed_kmh: 0, around: {x_m: 375, y_m: 0, radius_m: 20}}
  - {count: 1, speed_kmh: 0, around: {x_m: 425, y_m: 0, radius_m: 20}}
targets:
  rate: {r_min_mbps: 17.82}
