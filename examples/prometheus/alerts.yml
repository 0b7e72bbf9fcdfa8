groups:
  - name: unwedge
    rules:
      - alert: UnwedgeWedge
        expr: increase(unwedge_wedges_total[10m]) > 0
        annotations:
          summary: A run was wedged ({{ $labels.budget }}). See `unwedge report`.

      - alert: UnwedgeHalted
        expr: unwedge_troubles{kind=~"halted|interrupted"} > 0
        annotations:
          summary: The loop has stopped short. See `unwedge status`.

      # Longer than the `tool` budget, within which a healthy run may be silent.
      - alert: UnwedgeStalled
        expr: unwedge_loop_working == 1 and time() - unwedge_last_progress_timestamp_seconds > 45 * 60
        annotations:
          summary: The loop has made no progress for 45 minutes.

      - alert: UnwedgeNeedsYou
        expr: unwedge_troubles{kind!~"halted|interrupted"} > 0
        for: 1m
        annotations:
          summary: Something needs a person ({{ $labels.kind }}). See `unwedge status --check`.

      - alert: UnwedgeDown
        expr: up{job="unwedge"} == 0
        for: 1m
        annotations:
          summary: The daemon does not answer.
