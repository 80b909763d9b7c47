# For `promtool test rules`. In each case the instance "bad" must fire and no other.
rule_files: [../../helm/rrm-xapp/files/alerts.yaml]
tests:
  # A scrape that fails counts only for a target that was an xApp.
  - interval: 1m
    input_series:
      - {series: 'rrm_info{instance="bad"}', values: 1x5 stale}
      - {series: 'up{instance="bad"}', values: 1x5 0x20}
      - {series: 'rrm_info{instance="good"}', values: 1x25}
      - {series: 'up{instance="good"}', values: 1x25}
      - {series: 'up{instance="other"}', values: 0x25}
    alert_rule_test:
      - alertname: RrmXappDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: The xApp is not running; its masks and powers have expired.
              action: Read the pod's log. PRB quotas do not expire, and are restored at its next start.

  # No xApp is scraped at all.
  - interval: 1m
    input_series:
      - {series: 'up{instance="other"}', values: 1x25}
    alert_rule_test:
      - alertname: RrmXappDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The xApp is not running; its masks and powers have expired.
              action: Read the pod's log. PRB quotas do not expire, and are restored at its next start.

  - interval: 1m
    input_series:
      - {series: 'rrm_ues_short{instance="bad"}', values: 20x25}
      - {series: 'rrm_ues{instance="bad"}', values: 100x25}
      - {series: 'rrm_ues_short{instance="good"}', values: 5x25}
      - {series: 'rrm_ues{instance="good"}', values: 100x25}
      - {series: 'rrm_ues_short{instance="idle"}', values: 0x25}
      - {series: 'rrm_ues{instance="idle"}', values: 0x25}
    alert_rule_test:
      - alertname: RrmRateTargetsMissed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: 20% of UEs are below their rate target.
              action: The live page names them. Lower the target, or narrow its scope.

  - interval: 1m
    input_series:
      - {series: 'rrm_slice_delay_seconds{instance="bad", slice="2", part="uplink"}', values: 0.02x25}
      - {series: 'rrm_slice_threshold_seconds{instance="bad", slice="2", part="uplink"}', values: 0.01x25}
      - {series: 'rrm_slice_delay_seconds{instance="good", slice="2", part="uplink"}', values: 0.005x17 0.02 0.005x7}
      - {series: 'rrm_slice_threshold_seconds{instance="good", slice="2", part="uplink"}', values: 0.01x25}
    alert_rule_test:
      - alertname: RrmSliceLate
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, slice: "2", part: uplink}
            exp_annotations:
              summary: Slice 2 is over its uplink delay threshold.
              action: Add RBs or MEC cores, or raise the threshold.

  # Subscribing again does not reset the alert.
  - interval: 1m
    input_series:
      - {series: 'rrm_node_state{instance="bad", node="gnb", state="silent"}', values: 1x18 stale}
      - {series: 'rrm_node_state{instance="bad", node="gnb", state="subscribing"}', values: _x19 1x5}
      - {series: 'rrm_node_state{instance="good", node="gnb", state="reporting"}', values: 1x25}
    alert_rule_test:
      - alertname: RrmNodeSilent
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, node: gnb}
            exp_annotations:
              summary: Node gnb sends no reports, so its cells are not controlled.
              action: Run xapp doctor.

  - interval: 1m
    input_series:
      - {series: 'rrm_controls_total{instance="bad", outcome="acked"}', values: 0+75x25}
      - {series: 'rrm_controls_total{instance="bad", outcome="timed_out"}', values: 0+25x25}
      - {series: 'rrm_controls_total{instance="good", outcome="acked"}', values: 0+99x25}
      - {series: 'rrm_controls_total{instance="good", outcome="failed"}', values: 0+1x25}
    alert_rule_test:
      - alertname: RrmControlsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: 25% of controls are not acknowledged.
              action: Run xapp doctor. The log has each node's cause.

  - interval: 1m
    input_series:
      - {series: 'rrm_rollbacks_total{instance="bad"}', values: 0+1x25}
      - {series: 'rrm_rollbacks_total{instance="good"}', values: 0x15 2x10}
    alert_rule_test:
      - alertname: RrmPlansRolledBack
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: Plans are being undone because service fell after them.
              action: The reports may mislead the planner. Exempt the cells, or run in shadow mode.

  - interval: 1m
    input_series:
      - {series: 'rrm_loop_seconds_bucket{instance="bad", le="0.05"}', values: 0+90x25}
      - {series: 'rrm_loop_seconds_bucket{instance="bad", le="0.1"}', values: 0+100x25}
      - {series: 'rrm_loop_seconds_bucket{instance="bad", le="+Inf"}', values: 0+100x25}
      - {series: 'rrm_loop_seconds_bucket{instance="good", le="0.05"}', values: 0+100x25}
      - {series: 'rrm_loop_seconds_bucket{instance="good", le="+Inf"}', values: 0+100x25}
    alert_rule_test:
      - alertname: RrmLoopSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The slowest 1 % of periods take over 50 ms to send their controls.
              action: Give the pod more CPU, lengthen period_ms, or share the nodes among releases.

  - interval: 1m
    input_series:
      - {series: 'rrm_platform_up{instance="bad", service="redis"}', values: 0x25}
      - {series: 'rrm_platform_up{instance="good", service="redis"}', values: 1x17 0x5}
    alert_rule_test:
      - alertname: RrmPlatformUnreachable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, service: redis}
            exp_annotations:
              summary: Calls to redis fail.
              action: Run xapp doctor.

  - interval: 1m
    input_series:
      - {series: 'rrm_policies{instance="bad", state="refused"}', values: 1x25}
      - {series: 'rrm_policies{instance="good", state="refused"}', values: 0x25}
      - {series: 'rrm_policies{instance="good", state="enforced"}', values: 3x25}
    alert_rule_test:
      - alertname: RrmPolicyRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, state: refused}
            exp_annotations:
              summary: A policy is not in force.
              action: The live page gives the reason. Correct or delete the policy.
