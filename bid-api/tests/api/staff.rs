//! What sellers and admins do, and the audit log of it.

use crate::support::*;

async fn audited(site: &Site, query: &str) -> Value {
    columns(&site.paged(admin(), &format!("/v1/audit?{query}"), 1).await, &["type", "actor"])
}

#[tokio::test]
async fn a_lot_can_be_edited_until_its_first_bid() {
    let site = Site::start().await;
    site.create("desk", json!({ "reserve_price": 900, "group": "g", "starts_at": in_seconds(600) })).await;
    let edit = async |who, body| site.send(Method::PATCH, who, "/v1/auctions/desk", body).await;
    let changes = json!({ "title": "Oak desk", "starting_price": 200, "reserve_price": null, "starts_at": null });
    edit(seller("sue"), changes.clone()).await.refused(403, "forbidden");
    edit(buyer("sam"), changes.clone()).await.refused(403, "forbidden");
    edit(seller("sam"), json!({ "ends_at": "2001-01-01T00:00:00Z" })).await.invalid("before `ends_at`");
    let edited = edit(seller("sam"), changes).await.ok();
    let names = ["title", "price", "reserve", "status", "group", "version"];
    assert_eq!(pick(&edited, &names), json!(["Oak desk", 200, "none", "open", "g", 2]));
    assert_eq!(site.auction("desk").await, edited);
    assert_eq!(site.published("auction", "desk").await["minimum_bid"], 200);

    site.bids("desk", &[("ann", 200)]).await;
    edit(admin(), json!({ "title": "Pine desk" })).await.refused(409, "auction_has_bids");
    let log = json!([["auction.created", "sam"], ["auction.edited", "sam"], ["bid.placed", null]]);
    assert_eq!(audited(&site, "auction=desk").await, log);
}

#[tokio::test]
async fn an_edit_starts_from_what_reads_show() {
    let site = Site::start().await;
    let listed = site.create("desk", json!({ "soft_close": { "window_seconds": 0 } })).await;
    let edit = async |body| site.send(Method::PATCH, admin(), "/v1/auctions/desk", body).await.ok();
    let extended = site.post(admin(), "/v1/auctions/desk/extend", json!({ "seconds": 604_800 })).await.ok();
    let postponed = edit(json!({ "starts_at": in_seconds(300_000), "soft_close": { "cap_seconds": 600 } })).await;
    assert_eq!(postponed["ends_at"], extended["ends_at"]);
    assert_eq!(postponed["soft_close"], json!({ "window_seconds": 0, "extend_seconds": 120, "cap_seconds": 600 }));
    assert_eq!(edit(json!({ "starts_at": null, "ends_at": listed["ends_at"] })).await["ends_at"], listed["ends_at"]);
}

#[tokio::test]
async fn metadata_comes_back_as_it_was_written_and_a_blank_filter_is_none() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    let edit = |metadata: &str| {
        let body = format!("{{\"metadata\": {}}}", metadata.replace(',', ",\r\n "));
        Reply::to(site.request(Method::PATCH, admin(), "/v1/auctions/desk").body(body))
    };
    let metadata = r#"{"z":117.63514211737457,"a":123456789012345678901234,"$serde_json::private::RawValue":1}"#;
    edit(metadata).await.ok();
    edit(&format!("{}{}", "[".repeat(200), "]".repeat(200))).await.invalid("recursion");
    let list = site.request(Method::GET, anyone(), "/v1/auctions?status=").send().await.unwrap();
    assert!(list.text().await.unwrap().contains(metadata));
    site.post(seller("sam"), "/v1/sales", sale(1, json!({}))).await.is(201);
    assert!(site.list(anyone(), "/v1/sales?group=g").await.is_empty());
}

#[tokio::test]
async fn bidding_and_currency_are_fixed_once_a_lot_has_been_open() {
    let site = Site::start().await;
    site.create("desk", json!({ "starts_at": in_seconds(600) })).await;
    let edit = async |body| site.send(Method::PATCH, seller("sam"), "/v1/auctions/desk", body).await;
    edit(json!({ "currency": "JPY" })).await.ok();
    for starts_at in [Value::Null, json!(in_seconds(600)), json!(in_seconds(900))] {
        edit(json!({ "starts_at": starts_at, "currency": "JPY", "bidding": "maximum" })).await.ok();
        edit(json!({ "bidding": "flat" })).await.refused(409, "term_fixed");
        edit(json!({ "currency": "KWD" })).await.refused(409, "term_fixed");
    }
}

#[tokio::test]
async fn a_group_is_extended_and_cancelled_within_the_sellers_own_lots() {
    let site = Site::start().await;
    let heard = Subscriber::start(&site).await;
    let first = site.create("a", json!({ "group": "g" })).await;
    site.create("done", json!({ "group": "g" })).await;
    site.send(Method::PUT, seller("sam"), "/v1/groups/g", json!({ "sellers": ["sue"] })).await.ok();
    site.post(seller("sue"), "/v1/auctions", lot("sues", json!({ "group": "g" }))).await.is(201);
    site.bids("a", &[("ann", 150)]).await;
    site.close("done").await;

    let extended = site.post(seller("sam"), "/v1/groups/g/extend", json!({ "seconds": 60 })).await.ok();
    assert_eq!(extended["items"], json!([site.published("auction", "a").await]));
    assert_eq!(time(&extended["items"][0]["ends_at"]).since(time(&first["ends_at"])).as_secs(), 60);
    site.post(seller("sam"), "/v1/auctions/a/extend", json!({ "ends_at": first["ends_at"] })).await.invalid("later");
    site.post(seller("sam"), "/v1/auctions/a/extend", json!({})).await.invalid("either");
    site.post(seller("sam"), "/v1/auctions/sues/cancel", json!({})).await.refused(403, "forbidden");
    site.post(seller("sam"), "/v1/auctions/done/cancel", json!({})).await.refused(409, "auction_not_live");
    site.post(seller("sid"), "/v1/groups/g/cancel", json!({})).await.refused(404, "not_found");

    let cancelled = site.post(admin(), "/v1/groups/g/cancel", json!({ "reason": "flood" })).await.ok();
    assert_eq!(columns(cancelled["items"].as_array().unwrap(), &["id"]), json!([["a"], ["sues"]]));
    assert_eq!(site.post(admin(), "/v1/auctions/a/cancel", json!({})).await.ok(), site.published("auction", "a").await);
    site.bid("bob", "a", 500).await.refused(409, "auction_not_live");
    heard.tells("ann", json!({ "id": "a", "standing": "lost" })).await;
    let log = json!([["auction.extended", "sam"], ["auction.cancelled", "root"], ["auction.cancelled", "root"]]);
    assert_eq!(audited(&site, "type=auction.cancelled,auction.extended").await, log);
}

#[tokio::test]
async fn a_block_holds_everywhere_or_on_one_sellers_lots() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    site.post(seller("sue"), "/v1/auctions", lot("sues", json!({}))).await.is(201);
    let (name, path) = ("auth0|é/x", "/v1/buyers/auth0%7C%C3%A9%2Fx/block");
    site.send(Method::PUT, seller("sam"), path, json!({ "reason": "never pays" })).await.is(204);
    site.bid(name, "desk", 150).await.refused(403, "forbidden");
    site.bid(name, "sues", 150).await.is(201);

    site.send(Method::PUT, admin(), path, json!({})).await.is(204);
    site.send(Method::DELETE, seller("sue"), path, json!({})).await.is(204);
    site.bid(name, "sues", 250).await.refused(403, "forbidden");
    assert_eq!(
        columns(&site.paged(admin(), "/v1/blocks", 1).await, &["buyer", "seller"]),
        json!([[name, "sam"], [name, null]])
    );
    assert!(site.list(seller("sue"), "/v1/blocks").await.is_empty());
    site.send(Method::DELETE, admin(), path, json!({})).await.is(204);
    site.bid(name, "sues", 250).await.is(201);

    site.bid(name, "desk", 150).await.refused(403, "forbidden");
    let sams = format!("{path}?seller=sam");
    site.send(Method::DELETE, seller("sue"), &sams, json!({})).await.refused(403, "forbidden");
    site.send(Method::DELETE, admin(), &sams, json!({})).await.is(204);
    site.bid(name, "desk", 150).await.is(201);
    let lifted = json!([["buyer.unblocked", "root"], ["buyer.unblocked", "root"]]);
    assert_eq!(audited(&site, "type=buyer.unblocked").await, lifted, "sue had no block to lift");
}

#[tokio::test]
async fn an_edit_that_would_do_nothing_is_refused_or_leaves_no_trace() {
    let site = Site::start().await;
    let listed = site.create("desk", json!({})).await;
    let edit = async |body| site.send(Method::PATCH, admin(), "/v1/auctions/desk", body).await;
    for field in ["soft_close", "title", "ends_at", "charge", "increment"] {
        edit(json!({ field: null })).await.invalid(field);
    }
    assert_eq!(edit(json!({ "title": listed["title"] })).await.ok(), listed);
    assert_eq!(audited(&site, "auction=desk").await, json!([["auction.created", "sam"]]));
}

#[tokio::test]
async fn a_currency_must_be_a_real_one() {
    let site = Site::start().await;
    let wrong = json!({ "currency": "rmb" });
    site.create("desk", json!({ "currency": "cny" })).await;
    site.post(seller("sam"), "/v1/auctions", lot("lamp", wrong.clone())).await.invalid("RMB is not");
    site.post(seller("sam"), "/v1/sales", sale(1, wrong.clone())).await.invalid("RMB is not");
    site.send(Method::PATCH, admin(), "/v1/auctions/desk", wrong).await.invalid("RMB is not");
}

#[tokio::test]
async fn looking_behind_an_alias_is_for_staff_and_is_audited() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    site.bids("desk", &[("zoe", 150), ("ann", 200)]).await;
    for who in [buyer("ann"), seller("sue")] {
        site.get(who.clone(), "/v1/auctions/desk/bidders").await.refused(403, "forbidden");
        site.get(who, "/v1/audit").await.refused(403, "forbidden");
    }
    let everyone = site.list(seller("sam"), "/v1/auctions/desk/bidders").await;
    assert_eq!(columns(&everyone, &["alias", "buyer"]), json!([["bidder-1", "zoe"], ["bidder-2", "ann"]]));
    assert_eq!(site.list(admin(), "/v1/auctions/desk/bidders?alias=bidder-2").await, everyone[1..]);
    let log = json!([["auction.bidders_viewed", "sam"], ["auction.bidders_viewed", "root"]]);
    assert_eq!(audited(&site, "type=auction.bidders_viewed").await, log);

    for change in ["UPDATE audit_log SET actor = 'x'", "DELETE FROM bids", "TRUNCATE audit_log"] {
        let refusal = site.sql.batch_execute(change).await.unwrap_err();
        assert!(refusal.as_db_error().unwrap().message().contains("append-only"));
    }
    site.execute("SET outcry.archiving = on; DELETE FROM bids").await;
}

#[tokio::test]
async fn a_lots_bidders_are_all_listed_in_order_as_they_become_a_crowd() {
    let site = Site::start().await;
    fill_long_lists(&site, &site.sql, 998).await;
    for count in 1000..=1002 {
        site.bids("long", &[(&format!("late-{count}"), 100 * count)]).await;
        let listed = site.paged(admin(), "/v1/auctions/long/bidders", 400).await;
        assert!(
            listed.iter().map(|bidder| bidder["alias"].clone()).eq((1..=count).map(|n| json!(format!("bidder-{n}"))))
        );
    }
}
