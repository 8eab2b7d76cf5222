apiVersion: 1

providers:
  - name: driftsim
    type: file
    options:
      path: $DRIFTSIM_DASHBOARDS
