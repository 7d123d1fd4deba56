//! A standing maximum and the reserve appear nowhere.

use std::{io::Write, sync::Arc};

use parking_lot::Mutex;

use crate::support::*;

/// The first maximum, its raise, a bid that fails in the database, the reserve, and the reserve once edited.
const SECRETS: [i64; 5] = [731_904_257, 842_615_368, 864_209_753, 953_726_479, 975_318_642];

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Every GET that the API describes, as each kind of caller.
async fn read_everything(api: &Client, order: &str, webhook: &str) -> Vec<String> {
    let mut texts = Vec::new();
    for (path, operations) in api.get(anyone(), "/openapi.json").await.ok()["paths"].as_object().unwrap() {
        let path = path.replace("orders/{id}", &format!("orders/{order}")).replace("/v1/webhooks/{id}", webhook);
        let path = path.replace("{id}", "desk").replace("{buyer}", "ann");
        for who in
            [anyone(), buyer("ann"), seller("sam"), admin()].into_iter().filter(|_| operations["get"].is_object())
        {
            texts.push(api.get(who, &path).await.text);
        }
    }
    texts
}

#[tokio::test]
async fn no_answer_stream_webhook_log_or_metric_holds_a_secret() {
    let log = Log::default();
    let writer = log.clone();
    tracing_subscriber::fmt().with_env_filter("debug").with_writer(move || writer.clone()).init();
    let site = Site::with(&["--allow-private-webhooks"]).await;
    let (heard, receiver) = (Subscriber::start(&site).await, Receiver::register(&site, Some(200), json!({})).await);
    let [maximum, raise, failing, reserve, edited] = SECRETS;

    let mut answers = vec![site.create("desk", json!({ "reserve_price": reserve })).await.to_string()];
    let edit = json!({ "reserve_price": edited });
    answers.push(site.send(Method::PATCH, seller("sam"), "/v1/auctions/desk", edit).await.text);
    for (name, amount, key) in [("ann", maximum, "1"), ("ann", maximum, "1"), ("bob", 500, "1"), ("ann", raise, "2")] {
        answers.push(site.bid_with_key(name, "desk", amount, key).await.text);
    }
    answers.push(site.bid("ann", "desk", maximum).await.refused(409, "already_highest_bidder").to_string());
    answers.push(site.bid_with_key("ann", "desk", raise, "1").await.refused(409, "idempotency_key_reused").to_string());
    // Postgres quotes the failing row, maximum and all, in this error's detail.
    site.execute("ALTER TABLE bids ADD CHECK (buyer <> 'eve')").await;
    answers.push(site.bid("eve", "desk", failing).await.refused(500, "internal").to_string());
    let line = site.history("desk").await[1]["id"].as_str().unwrap().to_owned();
    answers.push(site.post(admin(), &format!("/v1/auctions/desk/bids/{line}/void"), json!({})).await.ok().to_string());
    site.create("lamp", json!({})).await;
    site.bids("lamp", &[("ann", maximum)]).await;
    site.close("lamp").await;
    let order = site.list(admin(), "/v1/orders").await[0]["id"].as_str().unwrap().to_owned();
    answers.extend(read_everything(&site, &order, &receiver.path).await);
    site.close("desk").await;
    answers.extend(read_everything(&site, &order, &receiver.path).await);

    let events = site.list(admin(), "/v1/audit").await.len() - 1; // The first made the endpoint.
    eventually("every webhook", async || receiver.requests().len() >= events).await;
    site.published("auction", "desk").await;
    for (place, text, proof) in [
        ("an answer", answers.concat(), "bid.voided"),
        ("Redis", heard.everything().concat(), "reserve_not_met"),
        ("a webhook", json!(receiver.events()).to_string(), "bid.placed"),
        ("the log", String::from_utf8(log.0.lock().clone()).unwrap(), "violates check constraint"),
        ("a metric", outcry_shared::service::admin::install_metrics().render(), "outcry_bids_total"),
    ] {
        assert!(text.contains(proof), "{place} was not captured");
        for secret in SECRETS {
            let found = text.lines().find(|line| line.contains(&secret.to_string()));
            assert!(found.is_none(), "{place} holds {secret}: {found:?}");
        }
    }
}
