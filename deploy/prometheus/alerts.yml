groups:
  - name: driftsim
    rules:
      # A live window cannot come before it has ended, so a weekly stream is not stalled in mid-week.
      - alert: DriftsimStreamStalled
        expr: |
          time() - driftsim_progress_timestamp_seconds > 300
          and driftsim_finished == 0
          unless time() < driftsim_stream_time_seconds + driftsim_window_width_seconds + 300
        labels:
          severity: warning
        annotations:
          summary: The next window is over 5 minutes late at {{ $labels.instance }}.

      - alert: DriftsimErrorFarAboveBound
        expr: driftsim_corrector_bound_ratio > 3 and driftsim_corrector_leading == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            Even the best corrector, {{ $labels.corrector }}, has {{ $value | printf "%.1f" }} times
            the squared error of the estimated floor.

      - alert: DriftsimStreamChanged
        expr: driftsim_change_status == 2
        labels:
          severity: warning
        annotations:
          summary: The stream at {{ $labels.instance }} is no longer like the one that its models were trained on.

      - alert: DriftsimLateData
        expr: |
          sum by (job, instance) (increase(driftsim_events_total{outcome="late"}[10m])) > 0
          or sum by (job, instance) (increase(driftsim_messages_rejected_total{reason="late"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Data came too late for their window at {{ $labels.instance }}, and were not scored.

      - alert: DriftsimPlugInHangs
        expr: driftsim_plug_in_call_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: A plug-in at {{ $labels.instance }} has not returned for over 5 minutes.

      - alert: DriftsimLeakSuspected
        expr: |
          driftsim_corrector_leak_suspected == 1
          or driftsim_link_leak_suspected == 1
          or driftsim_link_corrector_leak_suspected == 1
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ or $labels.corrector $labels.predictor }} knows the present from somewhere other than the past.

      - alert: DriftsimAucDropped
        expr: |
          driftsim_link_auc_total / (driftsim_link_windows_total >= 20)
          - driftsim_link_recent_auc{predictor!~"edgebank|decayed_count"} > 0.05
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            The AUC of {{ $labels.predictor }} against {{ $labels.negatives }} negatives is
            {{ $value | printf "%.2f" }} lower in the last 10 windows than over the run.
