//! What `outcry dev` prints once it is ready.

use std::io::Write;

use outcry_loadtest::drive::Api;
use outcry_shared::wire::Id;

use super::auctioneer::Stock;
use crate::data_dir::DataDir;

pub fn print(
    api: &Api,
    stock: &Stock,
    url: &str,
    parts: &[(String, String)],
    data_dir: &DataDir,
) -> anyhow::Result<()> {
    let mut text = format!("\nOutcry is running at {url}\n\n  API playground  {url}/docs\n");
    for (name, place) in parts {
        text += &format!("  {name:<16}{place}\n");
    }
    text += &format!("  Data            {}\n", data_dir.path()?.display());
    if let Some(lot) = &stock.practice {
        // A new bidder each time, since a leader cannot outbid themselves.
        let token = api.buyer_token(&format!("terminal-{}", lot.bid_count))?;
        let (id, amount, key) = (&lot.id, lot.minimum_bid.get(), Id::generate());
        text += &format!(
            "\nOpen {url}/lots/{id} and bid on it from another terminal:\n\n  \
             curl {url}/v1/auctions/{id}/bids \\\n    \
             -H 'Authorization: Bearer {token}' \\\n    \
             -H 'Idempotency-Key: {key}' -H 'Content-Type: application/json' \\\n    \
             -d '{{\"amount\":{amount}}}'\n"
        );
    }
    Ok(writeln!(std::io::stdout(), "{text}\nCtrl-C stops everything, and the data stays.")?)
}
