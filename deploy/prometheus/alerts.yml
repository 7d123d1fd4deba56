# `page` means that bidders are being harmed now. A `ticket` can wait for the morning.
groups:
  - name: outcry
    rules:
      - alert: OutcryNoBidApi
        expr: absent(up{job=~"outcry-(bid-api|serve)"} == 1)
        for: 1m
        labels: { severity: page }
        annotations:
          summary: No bid API is running, so nobody can bid and nothing closes
      - alert: OutcryNoGateway
        expr: absent(up{job=~"outcry-(gateway|serve)"} == 1)
        for: 1m
        labels: { severity: page }
        annotations:
          summary: No gateway is running, so no price moves
      - alert: OutcryServerDown
        expr: up{job=~"outcry-.+"} == 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: A server does not answer
      - alert: OutcryPricesNotLive
        expr: outcry_gateway_live == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: A gateway has no source for its prices, or its two sources disagree; its log says which
      - alert: OutcryRedisUnreachable
        expr: outcry_redis_up == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: A server cannot reach Redis; prices are slower, and private events and flash sales stop
      - alert: OutcryCertificateExpiring
        expr: outcry_tls_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: { severity: ticket }
        annotations:
          summary: A server's TLS certificate expires within 14 days; renew its files
      - alert: OutcryCertificateNotRenewed
        # A renewal that writes two files is a bad pair for a moment.
        expr: outcry_tls_reload_failing == 1
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: A server cannot use its new TLS files, so it keeps the old pair and may not start again; its log says why
      - alert: OutcryExtensionsLate
        expr: >-
          histogram_quantile(0.99, sum by (le)
          (rate(outcry_gateway_delivery_lag_seconds_bucket{change="extension"}[5m]))) > 1
        for: 2m
        labels: { severity: page }
        annotations:
          summary: Watchers hear of extensions over a second late; add gateways
      - alert: OutcryRefusingClients
        expr: >-
          sum by (reason)
          (rate(outcry_refusals_total{reason=~"connections|open_files|topics|overloaded"}[5m])) > 1
        for: 2m
        labels: { severity: page }
        annotations:
          summary: Servers are turning clients away for lack of capacity
      - alert: OutcryEventsDropped
        expr: sum by (reason) (increase(outcry_gateway_events_dropped_total[10m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: Gateways are dropping events; their logs say which
      - alert: OutcryBidsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(outcry_bid_seconds_bucket[5m]))) > 0.5
        for: 5m
        labels: { severity: page }
        annotations:
          summary: One bid in a hundred waits over half a second; look at Postgres
      - alert: OutcryClosesLate
        expr: histogram_quantile(0.9, sum by (le) (rate(outcry_close_delay_seconds_bucket[5m]))) > 5
        for: 2m
        labels: { severity: page }
        annotations:
          summary: Auctions close over five seconds after their end
      - alert: OutcryJobFailing
        expr: sum by (task) (rate(outcry_job_failures_total[1m])) > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: A background job keeps failing, most often because Postgres is away
      - alert: OutcryInternalErrors
        expr: sum(increase(outcry_internal_errors_total[10m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: A bid API answered 500; its log has the cause
      - alert: OutcryLotsExtendedAfterOutage
        expr: time() - max(outcry_last_outage_timestamp_seconds > 0) < 1800
        labels: { severity: ticket }
        annotations:
          summary: Bidding was down for over 5 seconds, and soft-close lots were extended; check hard-close lots
      - alert: OutcryDatabaseUnreachable
        expr: outcry_database_up == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: A bid API cannot reach Postgres
      - alert: OutcryBidsCannotBeTaken
        expr: outcry_bid_path_up == 0 unless outcry_database_up == 0
        for: 30s
        labels: { severity: page }
        annotations:
          summary: A bid API reaches Postgres but cannot write a bid; check the disk, connections and locks, and its log
      - alert: OutcryClosingHeld
        expr: max(outcry_closing_held) > 0
        labels: { severity: page }
        annotations:
          summary: Closing is held, so nothing closes, sells or is charged; see /v1/closing
      - alert: OutcryRowsUnreadable
        expr: sum(increase(outcry_unreadable_rows_total[10m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: A lot, sale or order is damaged and is being passed over; a bid API's log names it
      - alert: OutcryAuctionsOverdue
        expr: max(outcry_backlog{kind="auctions", status="overdue"}) > 0 unless max(outcry_closing_held) > 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: Auctions are past their end and have not closed
      - alert: OutcryOrdersNeedReconciliation
        expr: max(outcry_backlog{kind="orders", status="needs_reconciliation"}) > 0
        for: 8m
        labels: { severity: ticket }
        annotations:
          summary: Some charges' outcomes are still unknown; see /v1/orders?status=needs_reconciliation
      - alert: OutcryChargesFailing
        # An order is tried at least every five minutes, so one that cannot get through keeps this above 0.
        expr: sum(increase(outcry_stripe_failures_total[6m])) > 0 unless
          sum(increase(outcry_order_changes_total{status="confirmed"}[6m])) > 0
        for: 7m
        labels: { severity: page }
        annotations:
          summary: Calls to Stripe keep failing and no order is paid; check the key, and the log
      - alert: OutcrySaleUnbalanced
        expr: min by (sale) (outcry_sale_balanced) == 0
        labels: { severity: ticket }
        annotations:
          summary: A flash sale's stock does not add up; see /v1/sales/{id}/stock
      - alert: OutcryWebhooksDead
        expr: max(outcry_backlog{kind="webhooks", status="dead"}) > 0
        labels: { severity: ticket }
        annotations:
          summary: Webhooks were given up on; mend the receiver and redeliver them
