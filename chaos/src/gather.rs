//! Reads the fleet's books: through the API, but for the bids, whose maxima it rightly shows to nobody.

use std::collections::BTreeMap;

use anyhow::ensure;
use outcry_stripe::stand_in::Ledger;
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value};
use tokio_postgres::{Client, Row};

use crate::{
    audit::evidence::{Books, Extension, Hold, State, StoredBid},
    load::api::Api,
};

const BIDS: &str = "SELECT auction_id, buyer, maximum, version, floor(extract(epoch FROM at) * 1000)::bigint
    FROM bids ORDER BY entry";
/// A bid's extension is part of the bid's row, and no member of staff extends a lot in a round.
const OUTAGE_EXTENSIONS: &str =
    "SELECT data, floor(extract(epoch FROM at) * 1000)::bigint FROM audit_log WHERE type = 'auction.extended'";
const CLOSES: &str = "SELECT data::json ->> 'auction', floor(extract(epoch FROM at) * 1000)::bigint
    FROM audit_log WHERE type = 'auction.closed'";
const HOLDS: &str = "SELECT data::json ->> 'cause', floor(extract(epoch FROM at) * 1000)::bigint
    FROM audit_log WHERE type = 'closing.held'";
/// No lease or pause in a round is an hour long.
const PUT_OFF: &str = "SELECT format('%s is due in %s', work, due_at - now()) FROM (
        SELECT 'order ' || id, due_at FROM orders WHERE status IN ('pending', 'needs_reconciliation')
        UNION ALL SELECT 'webhook delivery ' || id, due_at FROM webhook_deliveries WHERE status = 'pending'
    ) AS waiting (work, due_at) WHERE due_at > now() + interval '1 hour'";

pub async fn books(api: &Api, database: &Client, ledger: impl FnOnce() -> Ledger) -> anyhow::Result<Books> {
    let auctions =
        list::<State>(api, "/v1/auctions").await?.into_iter().map(|state| (state.id.clone(), state)).collect();
    let orders = list(api, "/v1/orders").await?;
    let mut sales = BTreeMap::new();
    for state in list::<State>(api, "/v1/sales").await? {
        let stock = api.as_staff(Method::GET, &format!("/v1/sales/{}/stock", state.id), None).await?;
        sales.insert(state.id.clone(), (state, from_value(stock)?));
    }
    let bids = database.query(BIDS, &[]).await?.into_iter().map(|row| StoredBid {
        auction: row.get(0),
        buyer: row.get(1),
        amount: row.get(2),
        version: row.get::<_, i64>(3).unsigned_abs(),
        at: row.get(4),
    });
    let extensions = database.query(OUTAGE_EXTENSIONS, &[]).await?;
    let read = |row: &Row| Ok(Extension { at: row.get(1), ..serde_json::from_str(row.get(0))? });
    let outage_extensions = extensions.iter().map(read).collect::<anyhow::Result<_>>()?;
    let closed_at = database.query(CLOSES, &[]).await?.iter().map(|row| (row.get(0), row.get(1))).collect();
    let holds =
        database.query(HOLDS, &[]).await?.iter().map(|row| Hold { cause: row.get(0), at: row.get(1) }).collect();
    let put_off = database.query(PUT_OFF, &[]).await?.iter().map(|row| row.get(0)).collect();
    let ledger = ledger();
    ensure!(ledger.dropped == 0, "the stand-in has forgotten {} charges: run a shorter round", ledger.dropped);
    let charges = ledger.charges.into_iter().map(|charge| (charge.order, charge.amount)).collect();
    Ok(Books { auctions, sales, bids: bids.collect(), outage_extensions, closed_at, holds, put_off, orders, charges })
}

async fn list<T: DeserializeOwned>(api: &Api, path: &str) -> anyhow::Result<Vec<T>> {
    Ok(from_value(Value::Array(api.list(path).await?))?)
}
