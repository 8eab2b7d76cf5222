# For `promtool test rules`. Each rule has a case that fires beside near misses that must not.
rule_files:
  - ../../deploy/prometheus/alerts.yml

tests:
  - name: a stream is stalled only if its next window is due and the run is not over
    interval: 1m
    input_series:
      - { series: 'driftsim_progress_timestamp_seconds{instance="stalled"}', values: 0x30 }
      - { series: 'driftsim_finished{instance="stalled"}', values: 0x30 }
      - { series: 'driftsim_progress_timestamp_seconds{instance="moving"}', values: 0+60x30 }
      - { series: 'driftsim_finished{instance="moving"}', values: 0x30 }
      - { series: 'driftsim_progress_timestamp_seconds{instance="over"}', values: 0x30 }
      - { series: 'driftsim_finished{instance="over"}', values: 1x30 }
      - { series: 'driftsim_progress_timestamp_seconds{instance="live"}', values: 0x30 }
      - { series: 'driftsim_finished{instance="live"}', values: 0x30 }
      - { series: 'driftsim_stream_time_seconds{instance="live"}', values: 0x30 }
      - { series: 'driftsim_window_width_seconds{instance="live"}', values: 900x30 }
    alert_rule_test:
      - { eval_time: 4m, alertname: DriftsimStreamStalled }
      - eval_time: 19m
        alertname: DriftsimStreamStalled
        exp_alerts:
          - &stalled
            exp_labels: { instance: stalled, severity: warning }
            exp_annotations: { summary: The next window is over 5 minutes late at stalled. }
      - eval_time: 21m
        alertname: DriftsimStreamStalled
        exp_alerts:
          - *stalled
          - exp_labels: { instance: live, severity: warning }
            exp_annotations: { summary: The next window is over 5 minutes late at live. }

  - name: error is far above the bound only if the leader's is
    interval: 1m
    input_series:
      - { series: 'driftsim_corrector_bound_ratio{corrector="none"}', values: 9x10 }
      - { series: 'driftsim_corrector_leading{corrector="none"}', values: 0x10 }
      - { series: 'driftsim_corrector_bound_ratio{corrector="auto"}', values: 1.2x4 3.5x5 }
      - { series: 'driftsim_corrector_leading{corrector="auto"}', values: 1x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: DriftsimErrorFarAboveBound }
      - eval_time: 7m
        alertname: DriftsimErrorFarAboveBound
        exp_alerts:
          - exp_labels: { corrector: auto, severity: warning }
            exp_annotations:
              summary: Even the best corrector, auto, has 3.5 times the squared error of the estimated floor.

  - name: a suspected leak is named
    interval: 1m
    input_series:
      - { series: 'driftsim_corrector_leak_suspected{corrector="auto"}', values: 0x5 }
      - { series: 'driftsim_corrector_leak_suspected{corrector="Mine"}', values: 0 0 1x3 }
    alert_rule_test:
      - { eval_time: 1m, alertname: DriftsimLeakSuspected }
      - eval_time: 3m
        alertname: DriftsimLeakSuspected
        exp_alerts:
          - exp_labels: { corrector: Mine, severity: warning }
            exp_annotations:
              summary: Mine knows the present from somewhere other than the past.

  - name: a change, late data and a plug-in that hangs each have an alert
    interval: 1m
    input_series:
      - { series: 'driftsim_change_status{instance="a"}', values: 0 1 1 2 2 }
      - { series: 'driftsim_events_total{instance="a", outcome="late"}', values: 4 4 4 5 5 }
      - { series: 'driftsim_events_total{instance="a", outcome="duplicate"}', values: 0+1x4 }
      - { series: 'driftsim_messages_rejected_total{instance="b", reason="late"}', values: 0 0 0 1 1 }
      - { series: 'driftsim_plug_in_call_seconds{instance="a"}', values: 140+60x4 }
    alert_rule_test:
      - { eval_time: 2m, alertname: DriftsimStreamChanged }
      - { eval_time: 2m, alertname: DriftsimLateData }
      - { eval_time: 2m, alertname: DriftsimPlugInHangs }
      - eval_time: 4m
        alertname: DriftsimStreamChanged
        exp_alerts:
          - exp_labels: &a { instance: a, severity: warning }
            exp_annotations:
              summary: The stream at a is no longer like the one that its models were trained on.
      - eval_time: 4m
        alertname: DriftsimLateData
        exp_alerts:
          - exp_labels: *a
            exp_annotations: { summary: "Data came too late for their window at a, and were not scored." }
          - exp_labels: { instance: b, severity: warning }
            exp_annotations: { summary: "Data came too late for their window at b, and were not scored." }
      - eval_time: 4m
        alertname: DriftsimPlugInHangs
        exp_alerts:
          - exp_labels: *a
            exp_annotations: { summary: A plug-in at a has not returned for over 5 minutes. }

  - name: AUC has dropped for a deployed predictor with enough windows
    interval: 1m
    input_series:
      - { series: 'driftsim_link_auc_total{predictor="lemd", negatives="random"}', values: 36x10 }
      - { series: 'driftsim_link_windows_total{predictor="lemd", negatives="random"}', values: 40x10 }
      - { series: 'driftsim_link_recent_auc{predictor="lemd", negatives="random"}', values: 0.87x4 0.8x5 }
      - { series: 'driftsim_link_auc_total{predictor="edgebank", negatives="random"}', values: 36x10 }
      - { series: 'driftsim_link_windows_total{predictor="edgebank", negatives="random"}', values: 40x10 }
      - { series: 'driftsim_link_recent_auc{predictor="edgebank", negatives="random"}', values: 0.5x10 }
      - { series: 'driftsim_link_auc_total{predictor="New", negatives="random"}', values: 10x10 }
      - { series: 'driftsim_link_windows_total{predictor="New", negatives="random"}', values: 12x10 }
      - { series: 'driftsim_link_recent_auc{predictor="New", negatives="random"}', values: 0.5x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: DriftsimAucDropped }
      - eval_time: 7m
        alertname: DriftsimAucDropped
        exp_alerts:
          - exp_labels: { predictor: lemd, negatives: random, severity: warning }
            exp_annotations:
              summary: The AUC of lemd against random negatives is 0.10 lower in the last 10 windows than over the run.
