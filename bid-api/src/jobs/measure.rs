//! The gauges of what is waiting, and the series that start at 0.

use std::sync::Arc;

use metrics::{counter, gauge, histogram};

use crate::{
    app::App,
    rules::{order::OrderStatus, outage::LONGEST_GAP, spelling::json_name, webhook::DeliveryStatus},
};

pub async fn round(app: Arc<App>) -> anyhow::Result<()> {
    gauge!("outcry_bids_waiting").set(app.bids.waiting() as f64);
    gauge!("outcry_database_up").set(u8::from(app.clock.unheard_for() <= LONGEST_GAP));
    gauge!("outcry_bid_path_up").set(u8::from(app.prover.has_fresh_proof()));
    let backlogs = app.store.upkeep.get().await?.backlogs().await?;
    for (kind, status, count) in backlogs {
        gauge!("outcry_backlog", "kind" => kind, "status" => status).set(count as f64);
    }
    Ok(())
}

/// Prometheus sees a counter's first increase only if it has seen the 0 before it.
pub fn register_counters() {
    for name in [
        "outcry_auctions_closed_total",
        "outcry_gate_builds_total",
        "outcry_internal_errors_total",
        "outcry_reservations_dropped_total",
        "outcry_stripe_failures_total",
        "outcry_unreadable_rows_total",
    ] {
        counter!(name).increment(0);
    }
    _ = histogram!("outcry_close_delay_seconds");
    gauge!("outcry_last_outage_timestamp_seconds").increment(0);
    for (name, label, values) in [
        ("outcry_bids_total", "outcome", ["accepted", "refused"].map(String::from).to_vec()),
        ("outcry_refusals_total", "reason", ["overloaded", "rate_limited"].map(String::from).to_vec()),
        ("outcry_order_changes_total", "status", OrderStatus::ALL.iter().map(json_name).collect()),
        ("outcry_webhook_attempts_total", "status", DeliveryStatus::ALL.iter().map(json_name).collect()),
    ] {
        values.into_iter().for_each(|value| counter!(name, label => value).increment(0));
    }
}
