# The rule that looks back a week. It is tested apart, in longer steps, since every minute of a week takes long.
rule_files: [rules.yaml]
evaluation_interval: 30m
tests:
  - name: events stop in an hour that was busy a week ago, and then in one that was quiet
    interval: 30m
    input_series:
      - { series: 'mcp_outpost_events_accepted_total{job="mcp-outpost"}', values: 0+50x10 500x325 500+50x4 700x20 }
    alert_rule_test:
      - { alertname: McpOutpostNoEvents, eval_time: 170h, exp_alerts: [] }
      - alertname: McpOutpostNoEvents
        eval_time: 172h30m
        exp_alerts:
          - exp_labels: { job: mcp-outpost, severity: warning }
            exp_annotations:
              summary: No event came in the last hour, unlike a week ago.
              runbook: docs/runbooks.md#events-do-not-come-in
      - { alertname: McpOutpostNoEvents, eval_time: 176h, exp_alerts: [] }
