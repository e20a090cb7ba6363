# promtool test rules config/prometheus/rules.test.yaml
#
# Each check lists every alert that fires at that time, so an alert too many fails it too.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy pair of replicas, with the usual noise
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'up{job="mcp-outpost", instance="b"}', values: 1x120 }
      - { series: 'mcp_outpost_leader{job="mcp-outpost", instance="a"}', values: 1x30 0x90 }
      - { series: 'mcp_outpost_leader{job="mcp-outpost", instance="b"}', values: 0x31 1x89 }
      - { series: 'mcp_outpost_store_up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_outpost_up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_relay_lag_seconds{job="mcp-outpost", instance="a"}', values: 0x20 90x3 0x100 }
      - { series: 'mcp_outpost_deliveries_unconfirmed{job="mcp-outpost", instance="a"}', values: 0+10x10 100x110 }
      - { series: 'mcp_outpost_derive_lag_events{job="mcp-outpost", instance="a"}', values: 0+10x10 0x110 }
      - { series: 'mcp_outpost_sweeps_failed_total{job="mcp-outpost", instance="a"}', values: 0x20 1x100 }
      - { series: 'mcp_outpost_outpost_errors_total{job="mcp-outpost", instance="a", kind="throttled"}', values: 0x10 5x110 }
      - { series: 'mcp_outpost_events_dropped_by_lapse_total{job="mcp-outpost", instance="a"}', values: 0x10 5x110 }
      - { series: 'mcp_outpost_events_given_up_total{job="mcp-outpost", instance="a", cause="over_budget"}', values: 0+5x120 }
      - { series: 'mcp_outpost_mcp_requests_total{job="mcp-outpost", instance="a", outcome="ok"}', values: 0+100x120 }
      - { series: 'mcp_outpost_mcp_requests_total{job="mcp-outpost", instance="a", outcome="refused"}', values: 0+100x120 }
      - { series: 'mcp_outpost_mcp_requests_total{job="mcp-outpost", instance="a", outcome="unavailable"}', values: 0+1x120 }
      - { series: 'mcp_outpost_sign_ins_total{job="mcp-outpost", instance="a", outcome="unavailable"}', values: 0x120 }
      - { series: 'mcp_outpost_source_events_total{job="mcp-outpost", instance="a", source="github", outcome="unverified"}', values: 0+1x120 }
      - { series: 'mcp_outpost_source_events_total{job="mcp-outpost", instance="a", source="github", outcome="ignored"}', values: 0+1x120 }
      - { series: 'mcp_outpost_events_accepted_total{job="mcp-outpost", instance="a"}', values: 0x120 }
      - { series: 'process_open_fds{instance="a", job="other"}', values: 900x120 }
      - { series: 'process_max_fds{instance="a", job="other"}', values: 1000x120 }
      - { series: 'up{instance="a", job="other"}', values: 0x120 }
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - { expr: *firing, eval_time: 24m, exp_samples: [] }
      - { expr: *firing, eval_time: 31m, exp_samples: [] }
      - { expr: *firing, eval_time: 75m, exp_samples: [] }

  - name: a replica stops answering
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'up{job="mcp-outpost", instance="b"}', values: 1x4 0x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 6m, exp_samples: [] }
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="McpOutpostDown"}', value: 1 }

  - name: the last replica disappears
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x4 stale }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="McpOutpostNotScraped"}', value: 1 }

  - name: a replica restarts again and again
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'process_start_time_seconds{job="mcp-outpost", instance="a"}', values: 1 2 3 4 4 5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="McpOutpostRestarting"}', value: 1 }

  - name: connections pile up
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'process_open_fds{job="mcp-outpost", instance="a"}', values: 390x10 450x20 }
      - { series: 'process_max_fds{job="mcp-outpost", instance="a"}', values: 1000x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - { labels: '{alertname="McpOutpostManyOpenFiles"}', value: 1 }

  - name: the store fails, and Outpost is not blamed
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_store_up{job="mcp-outpost", instance="a"}', values: 1 0x10 }
      - { series: 'mcp_outpost_leader{job="mcp-outpost", instance="a"}', values: 1 0x10 }
      - { series: 'mcp_outpost_outpost_up{job="mcp-outpost", instance="a"}', values: 1 0x10 }
      - { series: 'mcp_outpost_sweeps_failed_total{job="mcp-outpost", instance="a"}', values: 0+2x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 1m, exp_samples: [] }
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - { labels: '{alertname="McpOutpostStoreDown"}', value: 1 }
          - { labels: '{alertname="McpOutpostNoLeader"}', value: 1 }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="McpOutpostStoreDown"}', value: 1 }
          - { labels: '{alertname="McpOutpostNoLeader"}', value: 1 }
          - { labels: '{alertname="McpOutpostSweepsFailing"}', value: 1 }

  - name: the disk is full
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_store_up{job="mcp-outpost", instance="a"}', values: 1x10 }
      - { series: 'mcp_outpost_store_writable{job="mcp-outpost", instance="a"}', values: 1 0x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 1m, exp_samples: [] }
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - { labels: '{alertname="McpOutpostStoreTakesNoWrites"}', value: 1 }

  - name: what requests depend on fails
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_mcp_requests_total{job="mcp-outpost", instance="a", outcome="ok"}', values: 0+90x10 }
      - { series: 'mcp_outpost_mcp_requests_total{job="mcp-outpost", instance="a", outcome="unavailable"}', values: 0+10x10 }
      - { series: 'mcp_outpost_sign_ins_total{job="mcp-outpost", instance="a", outcome="accepted"}', values: 0+90x10 }
      - { series: 'mcp_outpost_sign_ins_total{job="mcp-outpost", instance="a", outcome="unavailable"}', values: 0+10x10 }
      - { series: 'mcp_outpost_hook_requests_total{job="mcp-outpost", instance="a", hook="claims", outcome="answered"}', values: 0+90x10 }
      - { series: 'mcp_outpost_hook_requests_total{job="mcp-outpost", instance="a", hook="claims", outcome="failed"}', values: 0+10x10 }
      - { series: 'mcp_outpost_upstream_requests_total{job="mcp-outpost", instance="a", outcome="answered"}', values: 0+90x10 }
      - { series: 'mcp_outpost_upstream_requests_total{job="mcp-outpost", instance="a", outcome="failed"}', values: 0+10x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="McpOutpostRequestsFailing"}', value: 1 }
          - { labels: '{alertname="McpOutpostSignInsFailing"}', value: 1 }
          - { labels: '{alertname="McpOutpostHookFailing"}', value: 1 }
          - { labels: '{alertname="McpOutpostUpstreamFailing"}', value: 1 }

  - name: Outpost refuses the key
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_leader{job="mcp-outpost", instance="a"}', values: 1x20 }
      - { series: 'mcp_outpost_outpost_up{job="mcp-outpost", instance="a"}', values: 1 0x20 }
      - { series: 'mcp_outpost_outpost_errors_total{job="mcp-outpost", instance="a", kind="unauthorized"}', values: 0+1x20 }
      - { series: 'mcp_outpost_relay_lag_seconds{job="mcp-outpost", instance="a"}', values: 0+60x20 }
      - { series: 'mcp_outpost_relay_lag_seconds{job="mcp-outpost", instance="b"}', values: 0+60x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - { labels: '{alertname="McpOutpostKeyRefused"}', value: 1 }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="McpOutpostKeyRefused"}', value: 1 }
          - { labels: '{alertname="McpOutpostOutpostDown"}', value: 1 }
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="McpOutpostKeyRefused"}', value: 1 }
          - { labels: '{alertname="McpOutpostOutpostDown"}', value: 1 }
          - { labels: '{alertname="McpOutpostRelayBehind"}', value: 1 }

  - name: backlogs grow
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_outpost_errors_total{job="mcp-outpost", instance="a", kind="throttled"}', values: 0x5 1+1x30 }
      - { series: 'mcp_outpost_publishes_parked{job="mcp-outpost", instance="a"}', values: 0x5 1x30 }
      - { series: 'mcp_outpost_deliveries_unconfirmed{job="mcp-outpost", instance="a"}', values: 0x5 10+10x30 }
      - { series: 'mcp_outpost_derive_lag_events{job="mcp-outpost", instance="a"}', values: 0x5 10+10x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - { labels: '{alertname="McpOutpostThrottled"}', value: 1 }
          - { labels: '{alertname="McpOutpostPublishesParked"}', value: 1 }
          - { labels: '{alertname="McpOutpostDeliveriesUnconfirmed"}', value: 1 }
          - { labels: '{alertname="McpOutpostDerivedBehind"}', value: 1 }

  - name: a lane passes five days
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_lane_lag_seconds{job="mcp-outpost", instance="a"}', values: 432000+60x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="McpOutpostLaneNearRetention"}', value: 1 }

  - name: Outpost loses its data
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_subscriptions_suspended{job="mcp-outpost", instance="a"}', values: 0 3x10 0x5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="McpOutpostSubscriptionsSuspended"}', value: 1 }
      - { expr: *firing, eval_time: 12m, exp_samples: [] }

  - name: one event is given up, and the alert clears
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_events_given_up_total{job="mcp-outpost", instance="a", cause="missed"}', values: 0x4 1x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="McpOutpostEventsGivenUp"}', value: 1 }
      - { expr: *firing, eval_time: 21m, exp_samples: [] }

  - name: subscriptions lapse for an hour
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_events_dropped_by_lapse_total{job="mcp-outpost", instance="a"}', values: 0+1x70 }
    promql_expr_test:
      - { expr: *firing, eval_time: 60m, exp_samples: [] }
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - { labels: '{alertname="McpOutpostEventsLapsing"}', value: 1 }

  - name: payloads stop fitting
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_events_refused_total{job="mcp-outpost", instance="a", event="order.created", cause="invalid"}', values: 0x4 1x10 }
      - { series: 'mcp_outpost_events_warned_total{job="mcp-outpost", instance="a", event="order.paid"}', values: 0x4 1x10 }
      - { series: 'mcp_outpost_source_events_total{job="mcp-outpost", instance="a", source="app", outcome="refused"}', values: 0x4 1x10 }
      - { series: 'mcp_outpost_outbox_refused_rows{job="mcp-outpost", instance="a", source="app"}', values: 0x4 1x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="McpOutpostEventsRefused"}', value: 1 }
          - { labels: '{alertname="McpOutpostEventsWarned"}', value: 1 }
          - { labels: '{alertname="McpOutpostSourceRefused"}', value: 1 }
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="McpOutpostEventsRefused"}', value: 1 }
          - { labels: '{alertname="McpOutpostEventsWarned"}', value: 1 }
          - { labels: '{alertname="McpOutpostSourceRefused"}', value: 1 }
          - { labels: '{alertname="McpOutpostOutboxRowsRefused"}', value: 1 }

  - name: a source has the wrong secret
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_source_events_total{job="mcp-outpost", instance="a", source="github", outcome="unverified"}', values: 0+1x20 }
      - { series: 'mcp_outpost_source_events_total{job="mcp-outpost", instance="a", source="github", outcome="accepted"}', values: 7x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 15m, exp_samples: [] }
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="McpOutpostSourceUnverified"}', value: 1 }

  - name: one replica cannot drain an outbox
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-outpost", instance="a"}', values: 1x120 }
      - { series: 'mcp_outpost_outbox_up{job="mcp-outpost", instance="a", source="app"}', values: 1 0x10 }
      - { series: 'mcp_outpost_outbox_up{job="mcp-outpost", instance="b", source="app"}', values: 1x10 }
      - { series: 'mcp_outpost_outbox_oldest_row_seconds{job="mcp-outpost", instance="a", source="app"}', values: 0 90x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="McpOutpostOutboxDown"}', value: 1 }
          - { labels: '{alertname="McpOutpostOutboxBehind"}', value: 1 }

  - name: a refusal of no known type has a summary
    interval: 1m
    input_series:
      - { series: 'mcp_outpost_events_refused_total{job="mcp-outpost", cause="unknown_type"}', values: 0 1 }
    alert_rule_test:
      - alertname: McpOutpostEventsRefused
        eval_time: 1m
        exp_alerts:
          - exp_labels: { job: mcp-outpost, cause: unknown_type, severity: warning }
            exp_annotations:
              summary: Publishes of an unknown type are refused as unknown_type.
              runbook: docs/runbooks.md#events-are-refused
