# Alerts for mcp-outpost. docs/monitoring.md says how to load them.
#
# Scrape every replica. Give each deployment a job of its own, whose name starts with mcp-outpost.
# Most gauges come from the store and are the same on each replica, so the rules take their max.
groups:
  - name: mcp-outpost-server
    rules:
      - alert: McpOutpostDown
        expr: up{job=~"mcp-outpost.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook: docs/runbooks.md#the-server-is-down

      - alert: McpOutpostNotScraped
        expr: absent(up{job=~"mcp-outpost.*"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Prometheus knows of no replica.
          runbook: docs/runbooks.md#the-server-is-down

      - alert: McpOutpostRestarting
        expr: changes(process_start_time_seconds{job=~"mcp-outpost.*"}[30m]) > 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          runbook: docs/runbooks.md#the-server-is-down

      # Agents' connections are refused from half of the limit.
      - alert: McpOutpostManyOpenFiles
        expr: process_open_fds{job=~"mcp-outpost.*"} / process_max_fds > 0.4
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} may soon refuse connections."
          runbook: docs/runbooks.md#connections-run-out

      - alert: McpOutpostStoreDown
        expr: mcp_outpost_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read the store."
          runbook: docs/runbooks.md#the-store-fails

      - alert: McpOutpostStoreTakesNoWrites
        expr: mcp_outpost_store_writable == 0 and mcp_outpost_store_up == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write to the store, so publishes fail."
          runbook: docs/runbooks.md#the-store-fails

      - alert: McpOutpostNoLeader
        expr: sum by (job) (mcp_outpost_leader) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No replica hands events to Outpost.
          runbook: docs/runbooks.md#the-store-fails

      - alert: McpOutpostSweepsFailing
        expr: sum by (job) (increase(mcp_outpost_sweeps_failed_total[3m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Old events and ended subscriptions are not being removed.
          runbook: docs/runbooks.md#the-store-fails

  - name: mcp-outpost-agents
    rules:
      - alert: McpOutpostRequestsFailing
        expr: |
          sum by (job) (rate(mcp_outpost_mcp_requests_total{outcome="unavailable"}[5m]))
            / sum by (job) (rate(mcp_outpost_mcp_requests_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of agents' requests fail."
          runbook: docs/runbooks.md#requests-fail

      - alert: McpOutpostSignInsFailing
        expr: |
          sum by (job) (rate(mcp_outpost_sign_ins_total{outcome="unavailable"}[5m]))
            / sum by (job) (rate(mcp_outpost_sign_ins_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of sign-ins cannot be checked."
          runbook: docs/runbooks.md#requests-fail

      - alert: McpOutpostHookFailing
        expr: |
          sum by (job, hook) (rate(mcp_outpost_hook_requests_total{outcome="failed"}[5m]))
            / sum by (job, hook) (rate(mcp_outpost_hook_requests_total[5m])) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to the {{ $labels.hook }} hook fail."
          runbook: docs/runbooks.md#requests-fail

      - alert: McpOutpostUpstreamFailing
        expr: |
          sum by (job) (rate(mcp_outpost_upstream_requests_total{outcome="failed"}[5m]))
            / sum by (job) (rate(mcp_outpost_upstream_requests_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to the upstream fail."
          runbook: docs/runbooks.md#requests-fail

  - name: mcp-outpost-delivery
    rules:
      # Only the leader checks Outpost.
      - alert: McpOutpostOutpostDown
        expr: max by (job) (mcp_outpost_outpost_up) == 0 and sum by (job) (mcp_outpost_leader) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Outpost is unreachable or refuses the key, so webhooks wait.
          runbook: docs/runbooks.md#outpost-is-unreachable

      - alert: McpOutpostKeyRefused
        expr: sum by (job) (increase(mcp_outpost_outpost_errors_total{kind="unauthorized"}[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Outpost refuses the API key.
          runbook: docs/runbooks.md#outpost-is-unreachable

      - alert: McpOutpostThrottled
        expr: sum by (job) (increase(mcp_outpost_outpost_errors_total{kind="throttled"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Outpost keeps answering 429.
          runbook: docs/runbooks.md#events-wait

      - alert: McpOutpostRelayBehind
        expr: max by (job) (mcp_outpost_relay_lag_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: An event has waited {{ $value | humanizeDuration }} to be handed to Outpost.
          runbook: docs/runbooks.md#events-wait

      # Five of the default seven days. Change it if you change store.retention.
      - alert: McpOutpostLaneNearRetention
        expr: max by (job) (mcp_outpost_lane_lag_seconds) > 5 * 86400
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A lane is {{ $value | humanizeDuration }} behind, and will lose events at store.retention.
          runbook: docs/runbooks.md#events-wait

      - alert: McpOutpostDerivedBehind
        expr: max by (job) (mcp_outpost_derive_lag_events) > max by (job) (mcp_outpost_derive_lag_events offset 5m)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A derived type falls further and further behind.
          runbook: docs/runbooks.md#events-wait

      - alert: McpOutpostPublishesParked
        expr: max by (job) (mcp_outpost_publishes_parked) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Outpost will not take {{ $value }} of our publishes.
          runbook: docs/runbooks.md#publishes-are-parked

      - alert: McpOutpostDeliveriesUnconfirmed
        expr: max by (job) (mcp_outpost_deliveries_unconfirmed) > max by (job) (mcp_outpost_deliveries_unconfirmed offset 5m)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Outpost takes webhooks faster than it attempts them.
          runbook: docs/runbooks.md#outpost-does-not-deliver

      - alert: McpOutpostSubscriptionsSuspended
        expr: max by (job) (mcp_outpost_subscriptions_suspended) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Outpost has lost or disabled {{ $value }} of our destinations.
          runbook: docs/runbooks.md#outpost-lost-its-data

      # The causes that are left out are your own choices.
      - alert: McpOutpostEventsGivenUp
        expr: sum by (job, cause) (increase(mcp_outpost_events_given_up_total{cause!~"over_budget|too_old|discarded"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Events were given up as {{ $labels.cause }}.
          runbook: docs/runbooks.md#events-were-given-up

      - alert: McpOutpostEventsLapsing
        expr: sum by (job) (increase(mcp_outpost_events_dropped_by_lapse_total[15m])) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Subscriptions keep running out while events wait for them.
          runbook: docs/runbooks.md#events-were-given-up

  - name: mcp-outpost-publishing
    rules:
      - alert: McpOutpostEventsRefused
        expr: sum by (job, event, cause) (increase(mcp_outpost_events_refused_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Publishes of {{ or $labels.event "an unknown type" }} are refused as {{ $labels.cause }}.
          runbook: docs/runbooks.md#events-are-refused

      - alert: McpOutpostEventsWarned
        expr: sum by (job, event) (increase(mcp_outpost_events_warned_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Payloads of {{ $labels.event }} do not fit their schema.
          runbook: docs/runbooks.md#events-are-refused

      - alert: McpOutpostSourceRefused
        expr: sum by (job, source) (increase(mcp_outpost_source_events_total{outcome="refused"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Events from {{ $labels.source }} are refused.
          runbook: docs/runbooks.md#events-are-refused

      - alert: McpOutpostOutboxRowsRefused
        expr: max by (job, source) (mcp_outpost_outbox_refused_rows) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The outbox {{ $labels.source }} has refused rows.
          runbook: docs/runbooks.md#events-are-refused

      # Anyone can send a bad signature, so it counts only while no good one comes.
      - alert: McpOutpostSourceUnverified
        expr: |
          sum by (job, source) (increase(mcp_outpost_source_events_total{outcome="unverified"}[15m])) > 0
            unless sum by (job, source) (increase(mcp_outpost_source_events_total{outcome!="unverified"}[15m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: No webhook from {{ $labels.source }} has a valid signature.
          runbook: docs/runbooks.md#events-do-not-come-in

      - alert: McpOutpostOutboxDown
        expr: min by (job, source) (mcp_outpost_outbox_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The outbox {{ $labels.source }} cannot be drained.
          runbook: docs/runbooks.md#events-do-not-come-in

      - alert: McpOutpostOutboxBehind
        expr: max by (job, source) (mcp_outpost_outbox_oldest_row_seconds) > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A row has waited {{ $value | humanizeDuration }} in the outbox {{ $labels.source }}.
          runbook: docs/runbooks.md#events-do-not-come-in

      # Compared with a week ago, so that a quiet night or weekend is no alert.
      - alert: McpOutpostNoEvents
        expr: |
          sum by (job) (increase(mcp_outpost_events_accepted_total[1h])) == 0
            and sum by (job) (increase(mcp_outpost_events_accepted_total[1h] offset 1w)) > 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No event came in the last hour, unlike a week ago.
          runbook: docs/runbooks.md#events-do-not-come-in
