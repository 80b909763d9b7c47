description: 4 gNBs and 4 MEC hosts serving 40 devices, with a load surge on one host
channel: {path_loss: umi, shadowing_db: 4, decorrelation_m: 13, delay_spread_ns: 129}
radio: {p_max_dbm: 38, height_m: 10, antenna_gain_dbi: 5}
sites:
  - {x_m: 0, y_m: 0}
  - {x_m: 200, y_m: 0}
  - {x_m: 0, y_m: 200}
  - {x_m: 200, y_m: 200}
uplink: {rb_count: 51, rb_khz: 360, device_dbm_per_rb: 10}
mec: {cores: 16, core_ghz: 3, forward_rtt_ms: 1, decision_timeout_ms: 5}
ues:
  # Each site has two cameras and eight sensors. The first site's sensors surge.
  - &cameras
    count: 2
    around: &first {x_m: 0, y_m: 0, radius_m: 65}
    speed_kmh: 0
    loss_db: 10
    slice: {sst: 2}
    five_qi: 82
    tasks: {per_s: 30, bits: 45000, cycles: 120000000, result_bits: 6000}
  - {<<: *cameras, around: &second {x_m: 200, y_m: 0, radius_m: 65}}
  - {<<: *cameras, around: &third {x_m: 0, y_m: 200, radius_m: 65}}
  - {<<: *cameras, around: &fourth {x_m: 200, y_m: 200, radius_m: 65}}
  - &sensors
    <<: *cameras
    count: 8
    around: *fourth
    tasks: &readings {per_s: 12, bits: 2000, cycles: 80000000, result_bits: 6000}
  - {<<: *sensors, around: *third}
  - {<<: *sensors, around: *second}
  - <<: *sensors
    around: *first
    tasks: {<<: *readings, surge: {factor: 5, start_s: 2, length_s: 2, every_s: 5}}
targets:
  delay: {scope: {slice: {sst: 2}}, max_delay_ms: 20}
