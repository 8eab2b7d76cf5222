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

      - alert: DriftsimLeakSuspected
        expr: driftsim_corrector_leak_suspected == 1
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.corrector }} foresees what the past does not predict: a leak, side information,
            or a pattern that the estimate misses.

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
