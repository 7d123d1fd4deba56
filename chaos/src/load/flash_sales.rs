//! One flash sale after another, each with more demand than stock.

use std::{sync::Arc, time::Duration};

use outcry_shared::wire::Timestamp;
use rand::{RngExt, rngs::StdRng};
use serde_json::json;

use super::{Load, any_buyer, api::text, every, lots::create};
use crate::{
    audit::evidence::{Purchase, Sale},
    now_ms,
};

const PURCHASE_EVERY: Duration = Duration::from_millis(150);
const PURCHASES_PER_SALE: u64 = 60;
/// A little shorter than its purchases take, so that the last come too late.
const SALE_MS: i64 = 8_500;

pub async fn hold(load: Arc<Load>, mut dice: StdRng) {
    let mut ticks = every(PURCHASE_EVERY);
    for number in 0.. {
        if number % PURCHASES_PER_SALE == 0 {
            load.send(open(load.clone(), format!("sale-{}", number / PURCHASES_PER_SALE)));
        }
        ticks.tick().await;
        let Some(sale) = load.market.lock().newest_sale.clone() else { continue };
        let (buyer, quantity, twice) = (any_buyer(&mut dice), dice.random_range(1..=2), dice.random_ratio(1, 10));
        let load = load.clone();
        load.clone().send(async move {
            let (path, key) = (format!("/v1/sales/{sale}/orders"), format!("purchase-{number}"));
            let sent_at = now_ms();
            let answer = load.api.as_buyer(&buyer, &path, &key, json!({ "quantity": quantity }), twice).await?;
            let answer = answer.outcome().map(|order| text(&order["id"]));
            load.record.lock().purchases.push(Purchase {
                sale,
                buyer,
                quantity,
                sent_at,
                answered_at: now_ms(),
                answer,
            });
            Ok(())
        });
    }
}

async fn open(load: Arc<Load>, id: String) -> anyhow::Result<()> {
    let ends_at = now_ms() + SALE_MS;
    let terms = Sale { stock: 40, price: 2_500, per_buyer: 2, ends_at };
    let body = json!({
        "id": id,
        "title": "A sale under chaos",
        "currency": "USD",
        "price": terms.price,
        "stock": terms.stock,
        "per_buyer": terms.per_buyer,
        "ends_at": Timestamp::from_unix_ms(ends_at),
    });
    if create(&load, "/v1/sales", body, ends_at).await? {
        load.record.lock().sales.insert(id.clone(), terms);
        load.market.lock().newest_sale = Some(id);
    }
    Ok(())
}
