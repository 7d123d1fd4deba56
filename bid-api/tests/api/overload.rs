//! Too much is refused quickly, and is never stored under a key.

use futures::{StreamExt, stream::FuturesUnordered};

use crate::support::*;

#[tokio::test]
async fn a_full_queue_refuses_bids_and_sheds_reads() {
    let site = Site::with(&["--max-waiting-bids", "8"]).await;
    site.create("desk", json!({})).await;
    let lock = site.lock("auctions", "desk").await;
    let request = |n: i64| site.bid_request(&format!("b{n}"), "desk", 100 * n, "k");
    let mut crowd: FuturesUnordered<_> = (1..=80).map(|n| tokio::spawn(Reply::to(request(n)))).collect();
    let first = crowd.next().await.unwrap().unwrap();
    assert_eq!(first.headers["retry-after"], "1");
    assert!(first.refused(503, "overloaded")["detail"].as_str().unwrap().contains("too many bids"));
    Reply::to(site.request(Method::GET, anyone(), "/v1/auctions/desk")).await.refused(503, "overloaded");

    drop(lock);
    let decided = crowd.filter(|reply| std::future::ready(reply.as_ref().unwrap().status != 503)).count().await;
    assert!(site.count("idempotency_keys").await >= decided as i64);
    assert_eq!(site.count("idempotency_keys WHERE status >= 429").await, 0);
    assert_eq!(Reply::patiently(request(80)).await.body["outcome"], "leading");
}

#[tokio::test]
async fn one_persons_rate_limit_touches_nobody_else() {
    let site = Site::with(&["--user-rate-limit", "1"]).await;
    site.create("desk", json!({})).await;
    let mut sent = 0;
    let (key, limited) = eventually("the limit", async || {
        sent += 1;
        let reply = site.bid_with_key("ann", "desk", 100 * sent, &sent.to_string()).await;
        (reply.status == 429).then_some((sent, reply))
    })
    .await;
    assert!(limited.headers.contains_key("retry-after"));
    limited.refused(429, "rate_limited");
    site.get(buyer("bob"), "/v1/me/auctions").await.ok();
    let retry = async || {
        Some(site.bid_with_key("ann", "desk", 100 * key, &key.to_string()).await).filter(|it| it.status != 429)
    };
    eventually("the limit to pass", retry).await.is(201);
}
