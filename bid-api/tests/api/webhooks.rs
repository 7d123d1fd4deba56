//! Webhooks, sent only to receivers that these tests start.

use std::collections::BTreeMap;

use crate::support::*;

const ALLOW: &[&str] = &["--allow-private-webhooks"];

fn by_id(events: Vec<Value>) -> BTreeMap<String, Value> {
    events.into_iter().map(|event| (event["id"].as_str().unwrap().to_owned(), event)).collect()
}

#[tokio::test]
async fn every_event_of_the_audit_log_arrives_signed_while_another_endpoint_hangs() {
    let site = Site::with(ALLOW).await;
    let _hanging = Receiver::register(&site, None, json!({})).await;
    let closes = Receiver::register(&site, Some(200), json!({ "events": ["auction.closed"] })).await;
    let all = Receiver::register(&site, Some(204), json!({})).await;
    site.create("desk", json!({ "ends_at": in_seconds(100) })).await;
    for n in 1..=20 {
        site.bids("desk", &[(&format!("b{n}"), n * 100)]).await;
    }
    site.close("desk").await;

    let log = site.paged(admin(), "/v1/audit?auction=desk", 7).await;
    for kind in ["bid.placed", "bid.outbid", "auction.extended", "auction.closed", "order.updated"] {
        assert!(log.iter().any(|event| event["type"] == kind), "{kind}");
    }
    assert_eq!(site.paged(admin(), "/v1/audit", 7).await[3..], log);
    let log = by_id(log);
    let has_arrived = |arrived: BTreeMap<_, _>| log.iter().all(|(id, event)| arrived.get(id) == Some(event));
    eventually("every event", async || has_arrived(by_id(all.events()))).await;
    for (headers, body) in all.requests() {
        standardwebhooks::Webhook::new(&all.secret).unwrap().verify(body.as_bytes(), &headers).unwrap();
        assert!(standardwebhooks::Webhook::new(&closes.secret).unwrap().verify(body.as_bytes(), &headers).is_err());
    }
    let closed = eventually("the close", async || closes.events().pop()).await;
    assert_eq!(pick(&closed["data"], &["status", "winner", "price"]), json!(["sold", "b20", 1905]));
    assert_eq!(by_id(closes.events()).len(), 1);
    assert!(!site.get(admin(), "/v1/webhooks").await.text.contains("whsec_"));
}

#[tokio::test]
async fn a_failing_delivery_is_retried_given_up_and_sent_again() {
    let site = Site::with(ALLOW).await;
    let receiver = Receiver::register(&site, Some(500), json!({ "events": ["auction.created"] })).await;
    site.create("desk", json!({})).await;
    let deliveries =
        async |status: &str| site.list(admin(), &format!("{}/deliveries?status={status}", receiver.path)).await;
    eventually("a retry", async || receiver.requests().len() >= 2).await;
    let dead = eventually("a dead letter", async || {
        // Ends a pause, but not a lease.
        site.execute(
            "UPDATE webhook_deliveries SET due_at = now(), last_error = NULL
             WHERE status = 'pending' AND last_error IS NOT NULL",
        )
        .await;
        deliveries("dead").await.pop()
    })
    .await;
    assert_eq!(
        pick(&dead, &["attempts", "last_error"]),
        json!([10, "the endpoint answered 500 Internal Server Error"])
    );

    receiver.answer(200);
    let redeliver = format!("{}/redeliver", receiver.path);
    assert_eq!(site.post(admin(), &redeliver, json!({})).await.ok()["queued"], 1);
    eventually("the delivery", async || deliveries("delivered").await.pop()).await;
    assert_eq!(site.post(admin(), &redeliver, json!({ "delivery": dead["id"] })).await.ok()["queued"], 1);
    assert_eq!(by_id(receiver.events()).into_values().collect::<Vec<_>>(), [dead["event"].clone()]);

    site.send(Method::DELETE, seller("sam"), &receiver.path, json!({})).await.refused(403, "forbidden");
    site.send(Method::DELETE, admin(), &receiver.path, json!({})).await.is(204);
    site.post(admin(), &redeliver, json!({})).await.refused(404, "not_found");
    let _pruner = site.another_api(&[]).await;
    eventually("its deliveries to go", async || site.count("webhook_deliveries").await == 0).await;
}

#[tokio::test]
async fn a_private_address_is_refused_when_it_is_added_and_when_it_is_due() {
    let mut site = Site::with(ALLOW).await;
    let receiver = Receiver::register(&site, Some(200), json!({ "events": ["auction.created"] })).await;
    site.api.kill().await;
    site.api = site.another_api(&[]).await;
    let url = site.list(admin(), "/v1/webhooks").await[0]["url"].clone();
    site.post(admin(), "/v1/webhooks", json!({ "url": url })).await.invalid("--allow-private-webhooks");

    site.create("desk", json!({})).await;
    eventually("a refusal", async || site.count("webhook_deliveries WHERE last_error LIKE '%not public%'").await == 1)
        .await;
    assert!(receiver.requests().is_empty());
}

#[tokio::test]
async fn a_change_to_a_large_group_is_queued_in_bounded_rows_and_arrives_whole() {
    let site = Site::with(ALLOW).await;
    for (part, count) in [("a", 1000), ("b", 1)] {
        let lots: Vec<_> = (0..count).map(|n| lot(&format!("{part}-{n}"), json!({ "group": "g" }))).collect();
        site.post(seller("sam"), "/v1/auctions", json!(lots)).await.is(201);
    }
    let receiver = Receiver::register(&site, Some(200), json!({ "events": ["auction.cancelled"] })).await;
    site.execute("ALTER TABLE webhook_outbox ADD CHECK (cardinality(types) <= 1000)").await;
    site.post(admin(), "/v1/groups/g/cancel", json!({})).await.ok();
    eventually("every record", async || site.count("webhook_deliveries WHERE status = 'delivered'").await == 1001)
        .await;
    assert_eq!(by_id(receiver.events()).len(), 1001);
}
