# Each alert fires on its fault, and stays quiet on something like it that is no fault. A sample is a minute.
rule_files: [alerts.yml]
tests:
  - name: OutcryNoBidApi fires
    interval: 1m
    input_series:
      - { series: 'up{job="outcry-bid-api",instance="a"}', values: 0x30 }
      - { series: 'up{job="outcry-bid-api",instance="b"}', values: 0x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryNoBidApi", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryNoBidApi is quiet
    interval: 1m
    input_series:
      - { series: 'up{job="outcry-bid-api",instance="a"}', values: 0x30 }
      - { series: 'up{job="outcry-bid-api",instance="b"}', values: 1x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryNoBidApi", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryNoGateway fires
    interval: 1m
    input_series:
      - { series: 'up{job="outcry-gateway"}', values: 1 stale }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryNoGateway", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryNoGateway is quiet
    interval: 1m
    input_series:
      - { series: 'up{job="outcry-gateway"}', values: 1x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryNoGateway", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryServerDown fires
    interval: 1m
    input_series:
      - { series: 'up{job="outcry-gateway"}', values: 0x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryServerDown", alertstate="firing", job="outcry-gateway"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryServerDown is quiet
    interval: 1m
    input_series:
      - { series: 'up{job="outcry-gateway"}', values: 1x7 0x3 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryServerDown", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryPricesNotLive fires
    interval: 1m
    input_series:
      - { series: 'outcry_gateway_live', values: 0x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryPricesNotLive", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryPricesNotLive is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_gateway_live', values: 1x9 0 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryPricesNotLive", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryRedisUnreachable fires
    interval: 1m
    input_series:
      - { series: 'outcry_redis_up', values: 0x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryRedisUnreachable", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryRedisUnreachable is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_redis_up', values: 1x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryRedisUnreachable", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryExtensionsLate fires
    interval: 1m
    input_series:
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="extension",le="0.1"}', values: 0+0x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="extension",le="2.5"}', values: 0+0x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="extension",le="10"}', values: 0+100x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="extension",le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryExtensionsLate", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryExtensionsLate is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="extension",le="0.1"}', values: 0+100x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="extension",le="2.5"}', values: 0+100x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="extension",le="10"}', values: 0+100x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="extension",le="+Inf"}', values: 0+100x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="price",le="0.1"}', values: 0+0x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="price",le="2.5"}', values: 0+0x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="price",le="10"}', values: 0+100x30 }
      - { series: 'outcry_gateway_delivery_lag_seconds_bucket{change="price",le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryExtensionsLate", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryRefusingClients fires
    interval: 1m
    input_series:
      - { series: 'outcry_refusals_total{reason="connections"}', values: 0+600x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryRefusingClients", alertstate="firing", reason="connections"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryRefusingClients is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_refusals_total{reason="draining"}', values: 0+600x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryRefusingClients", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryEventsDropped fires
    interval: 1m
    input_series:
      - { series: 'outcry_gateway_events_dropped_total{reason="malformed"}', values: 0x5 1x25 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryEventsDropped", alertstate="firing", reason="malformed"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryEventsDropped is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_gateway_events_dropped_total{reason="malformed"}', values: 7x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryEventsDropped", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryBidsSlow fires
    interval: 1m
    input_series:
      - { series: 'outcry_bid_seconds_bucket{le="0.1"}', values: 0+0x30 }
      - { series: 'outcry_bid_seconds_bucket{le="2.5"}', values: 0+0x30 }
      - { series: 'outcry_bid_seconds_bucket{le="10"}', values: 0+100x30 }
      - { series: 'outcry_bid_seconds_bucket{le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryBidsSlow", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryBidsSlow is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_bid_seconds_bucket{le="0.1"}', values: 0+100x30 }
      - { series: 'outcry_bid_seconds_bucket{le="2.5"}', values: 0+100x30 }
      - { series: 'outcry_bid_seconds_bucket{le="10"}', values: 0+100x30 }
      - { series: 'outcry_bid_seconds_bucket{le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryBidsSlow", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryClosesLate fires
    interval: 1m
    input_series:
      - { series: 'outcry_close_delay_seconds_bucket{le="0.1"}', values: 0+0x30 }
      - { series: 'outcry_close_delay_seconds_bucket{le="2.5"}', values: 0+0x30 }
      - { series: 'outcry_close_delay_seconds_bucket{le="10"}', values: 0+100x30 }
      - { series: 'outcry_close_delay_seconds_bucket{le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryClosesLate", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryClosesLate is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_close_delay_seconds_bucket{le="0.1"}', values: 0+100x30 }
      - { series: 'outcry_close_delay_seconds_bucket{le="2.5"}', values: 0+100x30 }
      - { series: 'outcry_close_delay_seconds_bucket{le="10"}', values: 0+100x30 }
      - { series: 'outcry_close_delay_seconds_bucket{le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryClosesLate", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryJobFailing fires
    interval: 1m
    input_series:
      - { series: 'outcry_job_failures_total{task="close"}', values: 0+60x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryJobFailing", alertstate="firing", task="close"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryJobFailing is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_job_failures_total{task="close"}', values: 0x8 5 5 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryJobFailing", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryInternalErrors fires
    interval: 1m
    input_series:
      - { series: 'outcry_internal_errors_total', values: 0x5 1x25 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryInternalErrors", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryInternalErrors is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_internal_errors_total', values: 3x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryInternalErrors", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryLotsExtendedAfterOutage fires
    interval: 1m
    input_series:
      - { series: 'outcry_last_outage_timestamp_seconds', values: _x5 300x25 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryLotsExtendedAfterOutage", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryLotsExtendedAfterOutage is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_last_outage_timestamp_seconds', values: 0x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryLotsExtendedAfterOutage", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryDatabaseUnreachable fires
    interval: 1m
    input_series:
      - { series: 'outcry_database_up', values: 0x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryDatabaseUnreachable", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryDatabaseUnreachable is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_database_up', values: 1x9 0 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryDatabaseUnreachable", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryBidsCannotBeTaken fires
    interval: 1m
    input_series:
      - { series: 'outcry_bid_path_up', values: 0x30 }
      - { series: 'outcry_database_up', values: 1x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryBidsCannotBeTaken", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryBidsCannotBeTaken is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_bid_path_up', values: 1x9 0 1x20 }
      - { series: 'outcry_database_up', values: 1x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryBidsCannotBeTaken", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryClosingHeld fires
    interval: 1m
    input_series:
      - { series: 'outcry_closing_held', values: 0x5 1x25 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryClosingHeld", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryClosingHeld is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_closing_held', values: 1x5 0x25 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryClosingHeld", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryRowsUnreadable fires
    interval: 1m
    input_series:
      - { series: 'outcry_unreadable_rows_total', values: 0+5x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryRowsUnreadable", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryRowsUnreadable is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_unreadable_rows_total', values: 5x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryRowsUnreadable", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryAuctionsOverdue fires
    interval: 1m
    input_series:
      - { series: 'outcry_backlog{kind="auctions", status="overdue"}', values: 4x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryAuctionsOverdue", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryAuctionsOverdue is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_backlog{kind="auctions", status="overdue"}', values: 0x9 4 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryAuctionsOverdue", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryOrdersNeedReconciliation fires
    interval: 1m
    input_series:
      - { series: 'outcry_backlog{kind="orders", status="needs_reconciliation"}', values: 1x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryOrdersNeedReconciliation", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryOrdersNeedReconciliation is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_backlog{kind="orders", status="needs_reconciliation"}', values: 0x7 1x3 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryOrdersNeedReconciliation", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryChargesFailing fires
    interval: 1m
    input_series:
      - { series: 'outcry_stripe_failures_total', values: 0+1x30 }
      - { series: 'outcry_order_changes_total{status="confirmed"}', values: 5x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryChargesFailing", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryChargesFailing is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_stripe_failures_total', values: 0+1x30 }
      - { series: 'outcry_order_changes_total{status="confirmed"}', values: 0+50x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryChargesFailing", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcrySaleUnbalanced fires
    interval: 1m
    input_series:
      - { series: 'outcry_sale_balanced{sale="drop"}', values: 1x9 0 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcrySaleUnbalanced", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcrySaleUnbalanced is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_sale_balanced{sale="drop"}', values: 1x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcrySaleUnbalanced", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryWebhooksDead fires
    interval: 1m
    input_series:
      - { series: 'outcry_backlog{kind="webhooks", status="dead"}', values: 2x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryWebhooksDead", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryWebhooksDead is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_backlog{kind="webhooks", status="dead"}', values: 0x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryWebhooksDead", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryCertificateExpiring fires
    interval: 1m
    input_series:
      - { series: 'outcry_tls_certificate_expiry_timestamp_seconds', values: 1100000x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryCertificateExpiring", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryCertificateExpiring is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_tls_certificate_expiry_timestamp_seconds', values: 1300000x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryCertificateExpiring", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: OutcryCertificateNotRenewed fires
    interval: 1m
    input_series:
      - { series: 'outcry_tls_reload_failing', values: 1x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryCertificateNotRenewed", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ value: 1 }]
  - name: OutcryCertificateNotRenewed is quiet
    interval: 1m
    input_series:
      - { series: 'outcry_tls_reload_failing', values: 0x8 1x2 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutcryCertificateNotRenewed", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
  - name: One process is both a bid API and a gateway
    interval: 1m
    input_series:
      - { series: 'up{job="outcry-serve"}', values: 1x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertname=~"OutcryNo.*", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
