//! Single bids, their answers and their history.

use outcry_shared::service::tokens::Role;

use crate::support::*;

#[tokio::test]
async fn a_bid_is_answered_recorded_and_published() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    assert_eq!(site.published("auction", "desk").await["version"], 1);

    let first = site.bid("ann", "desk", 150).await.is(201);
    assert_eq!(pick(&first, &["outcome", "alias"]), json!(["leading", "bidder-1"]));
    let second = site.bid("bob", "desk", 125).await.is(201);
    assert_eq!(pick(&second, &["outcome", "alias"]), json!(["outbid", "bidder-2"]));
    let third = site.bid("bob", "desk", 200).await.is(201);
    assert_eq!(third["auction"], site.published("auction", "desk").await);
    let names = ["version", "price", "minimum_bid", "bid_count", "leader"];
    assert_eq!(pick(&third["auction"], &names), json!([4, 155, 160, 3, "bidder-2"]));

    let history = site.history("desk").await;
    assert_eq!(
        columns(&history, &["version", "bidder", "amount", "automatic"]),
        json!([
            [2, "bidder-1", 100, false],
            [3, "bidder-2", 125, false],
            [3, "bidder-1", 130, true],
            [4, "bidder-1", 150, true],
            [4, "bidder-2", 155, false],
        ])
    );
    assert_eq!(site.paged(anyone(), "/v1/auctions/desk/bids", 1).await, history);
    let mut newest_first = site.paged(anyone(), "/v1/auctions/desk/bids?order=desc", 1).await;
    newest_first.reverse();
    assert_eq!(newest_first, history);
    eventually("an empty outbox", async || site.count("outbox").await == 0).await;
}

#[tokio::test]
async fn a_leaders_raise_leaves_no_public_trace() {
    let site = Site::start().await;
    site.create("desk", json!({ "soft_close": { "window_seconds": 7200, "extend_seconds": 7200 } })).await;
    site.bids("desk", &[("ann", 150)]).await;
    let before = (site.auction("desk").await, site.history("desk").await);
    assert_eq!(site.bid("ann", "desk", 300).await.is(201)["outcome"], "leading");
    assert_eq!((site.auction("desk").await, site.history("desk").await), before);
    assert_eq!(site.bid("bob", "desk", 250).await.is(201)["auction"]["price"], 255);
}

#[tokio::test]
async fn refusals_come_in_the_documented_order() {
    let site = Site::start().await;
    site.create("desk", json!({ "bidding": "flat" })).await;
    site.create("later", json!({ "starts_at": in_seconds(600) })).await;
    site.bid_with_key("ann", "desk", 100, "first").await.is(201);
    // Each request also fails every check after the one that it is refused by.
    let send = async |who, id: &str, key: &str, amount: Value| {
        let request = site.keyed(who, &format!("/v1/auctions/{id}/bids"), key);
        Reply::patiently(request.json(&json!({ "amount": amount, "expected_version": 1 }))).await
    };
    send(anyone(), "none", "", json!("x")).await.refused(401, "unauthenticated");
    send(seller("ann"), "none", "", json!(1)).await.invalid("Idempotency-Key");
    send(seller("ann"), "none", "first", json!("x")).await.invalid("amount");
    send(seller("ann"), "none", "first", json!(1)).await.refused(409, "idempotency_key_reused");
    send(seller("ann"), "none", "a", json!(1)).await.refused(403, "forbidden");
    send(Who::new("sam", &[Role::Buyer, Role::Seller]), "later", "b", json!(1)).await.refused(403, "forbidden");
    send(buyer("ann"), "none", "c", json!(1)).await.refused(404, "not_found");
    send(buyer("ann"), "later", "d", json!(1)).await.refused(409, "auction_not_live");
    send(buyer("ann"), "desk", "e", json!(1)).await.refused(409, "already_highest_bidder");
    send(buyer("bob"), "desk", "f", json!(1)).await.refused(422, "bid_too_low");
    send(buyer("bob"), "desk", "g", json!(106)).await.refused(422, "off_increment");
    let conflict = send(buyer("bob"), "desk", "h", json!(110)).await.refused(409, "bid_conflict");
    assert_eq!(conflict["auction"], site.published("auction", "desk").await);
    assert_eq!(conflict["auction"]["version"], 2);
}

#[tokio::test]
async fn a_retry_gets_the_first_answer() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    let accepted = site.bid_with_key("ann", "desk", 150, "k").await;
    let too_low = site.bid_with_key("bob", "desk", 101, "k").await;
    site.bids("desk", &[("cy", 500)]).await;
    assert_eq!((accepted.status, too_low.status, accepted.is_replay()), (201, 422, false));

    let respelt = site.keyed(buyer("ann"), "/v1/auctions/desk/bids", "k");
    let again = Reply::patiently(respelt.body("\u{feff}{\r\n \"expected_version\": null, \"amount\" : 150 }\n")).await;
    assert_eq!((again.status, again.is_replay(), &again.text), (200, true, &accepted.text));
    let again = site.bid_with_key("bob", "desk", 101, "k").await;
    assert_eq!((again.status, again.is_replay(), &again.text), (422, true, &too_low.text));
    assert_eq!(site.auction("desk").await["bid_count"], 2);
}

#[tokio::test]
async fn a_late_bid_moves_the_end_to_a_whole_second() {
    let site = Site::start().await;
    site.create("desk", json!({ "ends_at": in_seconds(100) })).await;
    let end = time(&site.bid("ann", "desk", 150).await.is(201)["auction"]["ends_at"]);
    let after_bid_ms = end.since(time(&site.history("desk").await[0]["at"])).as_millis();
    assert!((120_000..121_000).contains(&after_bid_ms) && end.unix_ms() % 1000 == 0, "{end}");
    assert_eq!(time(&site.published("auction", "desk").await["ends_at"]), end);
}

#[tokio::test]
async fn a_buyer_reads_their_own_standings() {
    let site = Site::start().await;
    for (id, hours) in [("won", 1), ("lost", 2), ("leading", 3), ("outbid", 4), ("other", 5)] {
        site.create(id, json!({ "ends_at": in_seconds(hours * 3600) })).await;
        site.bids(id, &[("bob", 200)]).await;
    }
    for (id, amount) in [("won", 300), ("lost", 150), ("leading", 300), ("outbid", 150)] {
        site.bids(id, &[("ann", amount)]).await;
    }
    site.close("won").await;
    site.close("lost").await;
    let mine = site.paged(buyer("ann"), "/v1/me/auctions", 1).await;
    let expected = ["outbid", "leading", "lost", "won"].map(|id| json!([id, id, "bidder-2"]));
    assert_eq!(columns(&mine, &["id", "standing", "alias"]), json!(expected));
    assert_eq!(site.list(buyer("ann"), "/v1/me/auctions?ids=won,other").await.len(), 1);
}

#[tokio::test]
async fn a_lot_on_a_grid_has_one_ladder() {
    let site = Site::start().await;
    let tiers =
        json!([{ "from": 0, "step": 2000 }, { "from": 32_000, "step": 3000 }, { "from": 38_000, "step": 2000 }]);
    site.create("tiers", json!({ "on_grid": true, "starting_price": 31_000, "increment": tiers })).await;
    let reserved = json!({ "on_grid": true, "starting_price": 10_000, "increment": 1000, "reserve_price": 15_500 });
    site.create("reserve", reserved).await;
    for (id, name, amount, price_and_minimum) in [
        ("tiers", "ann", 31_000, Some([31_000, 32_000])),
        ("tiers", "bob", 33_000, None),
        ("tiers", "bob", 35_000, Some([32_000, 35_000])),
        ("tiers", "ann", 40_000, Some([38_000, 40_000])),
        ("reserve", "ann", 16_000, Some([15_500, 16_000])),
        ("reserve", "bob", 16_500, None),
        ("reserve", "bob", 17_000, Some([17_000, 18_000])),
    ] {
        let reply = site.bid(name, id, amount).await;
        match price_and_minimum {
            Some(due) => assert_eq!(pick(&reply.is(201)["auction"], &["price", "minimum_bid"]), json!(due)),
            None => drop(reply.refused(422, "off_increment")),
        }
    }
}
