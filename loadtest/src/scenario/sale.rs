//! The flash sale scenario: a sale for each mode, and the stock equation after each.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use outcry_stripe::stand_in::Behaviour;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep};
use tokio_tungstenite::Connector;
use tokio_util::sync::CancellationToken;

use super::costs::Reading;
use super::progress::saying;
use super::sale_round::{Round, RoundResult};
use super::{new_run_id, unless_stopped};
use crate::drive::Api;
use crate::drive::buyer::Buyer;
use crate::options::SaleOptions;
use crate::report::{Audit, Limits, Report};
use crate::site::preflight::{Demand, Machine};
use crate::site::{Needs, Site};

const BUYERS_SET_UP_AT_ONCE: usize = 16;
/// A run by `--attempts` has no known length. The sale is cancelled when its round is over.
const SALE_LIFETIME: Duration = Duration::from_secs(25 * 3600);

/// `GET /v1/sales/{id}/stock`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
struct Stock {
    available: u64,
    held: u64,
    confirmed: u64,
    redis_stock: Option<u64>,
}

pub async fn run(options: &SaleOptions, outcry: &Path, stop: &CancellationToken) -> anyhow::Result<Report> {
    let demand = Demand {
        requests_in_flight: 2 * u64::from(options.buyers),
        private_stack: options.run.gateway_url.is_none(),
        gateways: options.run.stack.gateways,
        ..Demand::default()
    };
    let provider = Behaviour {
        latency_ms: options.charge_ms,
        jitter_ms: options.charge_ms / 5,
        decline_rate: options.decline_percent / 100.0,
        ..Behaviour::default()
    };
    let needs = Needs { gateways: Machine::this_one().spread(&demand)?.gateways, provider: Some(provider) };
    let site = unless_stopped(stop, saying("Starting", Site::open(&options.run, needs, outcry))).await?;
    let clock = unless_stopped(stop, site.api.clock()).await?;
    let (run_id, idle) = (new_run_id(), Reading::take(&site));
    let mut buyers = unless_stopped(stop, saying("Gathering buyers", gather_buyers(options, &site))).await?;

    let mut report = Report::new("sale", &run_id, site.describe(), options, Limits::of_sale(options));
    let (before, mut confirmed) = (Reading::take(&site), 0);
    let mut modes = options.mode.clone();
    modes.sort_by_key(|mode| mode.name());
    modes.dedup();
    for mode in modes.into_iter().take_while(|_| !stop.is_cancelled()) {
        let (name, sale) = (mode.name(), format!("{run_id}-{}", mode.name()));
        // No buyer can reach the limit, so every refusal is for want of stock.
        let terms = json!({
            "id": sale, "title": format!("Load test {sale}"), "currency": "USD", "price": 1000,
            "stock": options.stock, "per_buyer": u64::from(options.stock) + 1, "ends_at": clock.now() + SALE_LIFETIME,
        });
        let mut readable = Audit::of_keeping_up("the sale could be made, its stock read and the sale ended");
        let created = site.api.create("sales", &terms).await.context("cannot create the sale");
        if report.requests.is_empty() {
            created?;
        } else if readable.value_of(created).is_none() {
            report.audits.push(readable);
            break;
        }

        let round = Round { options, mode, sale: &sale, stop }.run(&mut buyers).await;
        let stock = readable.value_of(stock_at_rest(options, &site.api, &sale).await).unwrap_or_default();
        readable.value_of(site.api.create(&format!("sales/{sale}/cancel"), &json!({})).await);
        report.audits.extend((readable.wrong > 0).then_some(readable));
        report.audits.extend(audit_stock(name, options.stock.into(), stock, &round));
        let all_declined =
            round.driven.requests.accepted > 0 && round.driven.requests.error_percent() == 0.0 && stock.confirmed == 0;
        report.doubts.extend(all_declined.then(|| format!("{name}: every order was declined")));
        confirmed += stock.confirmed;
        report.figures.insert(format!("{name}_units_sold"), stock.confirmed as i64);
        report.figures.insert(format!("{name}_units_left"), stock.available as i64);
        report.figures.insert(format!("{name}_orders_declined"), round.results.of("declined") as i64);
        report.add_purchases(name, round.driven, &round.fulfilment);
    }
    report.costs = Reading::take(&site).costs_since(&idle, &before);

    if let Some(ledger) = site.stack.as_ref().and_then(|stack| Some(stack.provider.as_ref()?.ledger())) {
        let mut charged = Audit::new("the provider charged once for each unit sold");
        let right = ledger.total_charges == confirmed && ledger.charged_twice().is_empty();
        charged.check(right, || format!("{} charges for {confirmed} units", ledger.total_charges));
        report.audits.push(charged);
        // Charge times are spread evenly, so the 95th percentile is nine tenths of the jitter above the middle.
        let p95_ms = provider.latency_ms + provider.jitter_ms * 9 / 10;
        report.figures.insert("provider_p95_ms_as_set".to_owned(), p95_ms as i64);
    }
    Ok(report)
}

async fn gather_buyers(options: &SaleOptions, site: &Site) -> anyhow::Result<Vec<Buyer>> {
    let tls = Arc::new(crate::tls::client_config(site.ca_file.as_deref(), true)?);
    let gather = async |number| {
        let subject = format!("loadtest-buyer-{number}");
        site.api.store_payment_method(&subject, &options.customer, &options.payment_method).await?;
        Buyer::connect(&site.api, &subject, &site.gateway, Connector::Rustls(tls.clone())).await
    };
    stream::iter(0..options.buyers).map(gather).buffer_unordered(BUYERS_SET_UP_AT_ONCE).try_collect().await
}

/// The stock once nothing is held and Redis agrees, or as it stands when the time to settle is up.
async fn stock_at_rest(options: &SaleOptions, api: &Api, sale: &str) -> anyhow::Result<Stock> {
    let began = Instant::now();
    loop {
        let stock: Stock = Api::insist(api.as_staff(Method::GET, &format!("sales/{sale}/stock"))).await?;
        let at_rest = stock.held == 0 && stock.redis_stock == Some(stock.available);
        if at_rest || began.elapsed().as_secs_f64() > options.run.settle_seconds {
            return Ok(stock);
        }
        sleep(Duration::from_millis(100)).await;
    }
}

fn audit_stock(mode: &str, initial: u64, stock: Stock, round: &RoundResult) -> [Audit; 3] {
    let (requests, told) = (&round.driven.requests, round.results.of("confirmed"));
    let in_doubt = requests.failed.total() + round.results.of("undecided");
    let balanced =
        stock.redis_stock == Some(stock.available) && stock.available + stock.held + stock.confirmed == initial;
    let is_at_rest = stock.held <= round.results.of("awaiting_payment");
    [
        (Audit::new("Redis stock + held + confirmed = initial stock"), balanced),
        (Audit::of_keeping_up("no unit is left held, unless its order awaits payment"), is_at_rest),
        (
            Audit::new("units sold are the orders that buyers saw confirmed"),
            (told..=told + in_doubt).contains(&stock.confirmed),
        ),
    ]
    .map(|(mut audit, holds)| {
        audit.claim = format!("{mode}: {}", audit.claim);
        audit.check(holds, || format!("{stock:?} of {initial}, and buyers saw {told} confirmed"));
        audit
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oversold_stranded_or_lost_unit_is_caught() {
        let mut round = RoundResult::default();
        round.results.add("confirmed", 7);
        let audit = |available, held, confirmed, in_redis| {
            let stock = Stock { available, held, confirmed, redis_stock: Some(in_redis) };
            audit_stock("queued", 10, stock, &round).map(|audit| audit.wrong)
        };
        assert_eq!(audit(3, 0, 7, 3), [0, 0, 0]);
        assert_eq!(audit(3, 0, 7, 2), [1, 0, 0]);
        assert_eq!(audit(2, 1, 7, 2), [0, 1, 0]);
        assert_eq!(audit(4, 0, 6, 4), [0, 0, 1]);
        assert_eq!(audit(0, 0, 11, 0), [1, 0, 1]);
    }
}
