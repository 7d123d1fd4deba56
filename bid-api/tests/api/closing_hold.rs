//! The hold on closing, set by an admin or by a leap of the database's clock.

use outcry_local::testing::{Database, redis};

use crate::support::*;

#[tokio::test]
async fn a_hold_stops_closing_until_its_release_extends_what_fell_due() {
    let mut site = Site::start().await;
    for id in ["first", "second", "withdrawn"] {
        site.create(id, json!({ "group": "g" })).await;
    }
    for id in ["hard", "rescued"] {
        site.create(id, json!({ "soft_close": { "window_seconds": 0 } })).await;
        site.bids(id, &[("ann", 150)]).await;
    }
    site.send(Method::PUT, seller("sam"), "/v1/closing", json!({ "held": true })).await.refused(403, "forbidden");
    site.get(seller("sam"), "/v1/closing").await.refused(403, "forbidden");
    assert_eq!(site.hold_closing(false).await, json!({ "held": false }));
    let held = site.hold_closing(true).await;
    assert_eq!(site.hold_closing(true).await, held);

    site.go_down_for(60).await;
    site.set_ends(&[("first", -50), ("second", -20), ("withdrawn", -10), ("hard", -10), ("rescued", -10)]).await;
    site.api = site.another_api(&[]).await;
    site.let_the_closer_pass().await;
    assert_eq!(site.get(admin(), "/v1/closing").await.ok(), held);
    assert_eq!(site.list(anyone(), "/v1/auctions?status=closing").await.len(), 5);
    let late = site.bid("bob", "first", 500).await.is(409);
    assert!(late["code"] == "auction_not_live" && late["detail"].as_str().unwrap().contains("may reopen"), "{late}");
    site.post(seller("sam"), "/v1/auctions/withdrawn/cancel", json!({})).await.ok();
    site.post(seller("sam"), "/v1/auctions/rescued/extend", json!({ "seconds": 600 })).await.ok();

    let released_at = in_seconds(0);
    site.hold_closing(false).await;
    assert_eq!(site.published("auction", "hard").await["status"], "sold");
    let first = site.end_of("first").await;
    assert!(first.since(released_at).as_secs() >= 120);
    assert_eq!(site.end_of("second").await.since(first).as_millis(), 30_000);
    assert_eq!(site.extensions("first").await, ["hold"]);
    assert_eq!(site.auction("rescued").await["status"], "open");
    let log = site.list(admin(), "/v1/audit?type=closing.held,closing.released").await;
    assert_eq!(columns(&log, &["type", "actor"]), json!([["closing.held", "root"], ["closing.released", "root"]]));
}

#[tokio::test]
async fn under_a_hold_nothing_is_sold_charged_or_expired() {
    let shop = Shop::start().await;
    shop.create_sale(5, json!({ "charge": false })).await;
    let unpaid = shop.bought("bob", "k").await;
    let won = shop.sell("desk", "ann", json!({})).await;
    shop.order_becomes(&won, "awaiting_payment").await;

    shop.hold_closing(true).await;
    shop.store_card("ann", "pm_visa").await;
    shop.post(admin(), &format!("/v1/orders/{won}/retry"), json!({})).await.ok();
    shop.execute(&format!("UPDATE orders SET hold_until = now(), due_at = now() WHERE id = '{unpaid}'")).await;
    shop.buy("cy", "k").await.refused(409, "sale_not_live");
    for _ in 0..2 {
        shop.until_the_next_proof().await;
    }
    shop.buy("cy", "k").await.refused(409, "sale_not_live");
    assert_eq!(shop.bought("bob", "k").await, unpaid, "a retry still gets its order");
    assert_eq!((shop.order(&won).await["status"].as_str(), shop.charges(&won)), (Some("pending"), 0));
    shop.balances_at([4, 1, 0]).await;

    shop.hold_closing(false).await;
    shop.bought("cy", "k").await;
    shop.order_becomes(&won, "confirmed").await;
    let order = shop.order(&unpaid).await;
    assert!(order["status"] == "awaiting_payment" && time(&order["hold_until"]) > in_seconds(500), "{order}");
}

/// Gives one database a clock that is ahead by the value of the sequence `leap`, in seconds.
const SETTABLE_CLOCK: &str = "
    CREATE SEQUENCE leap MINVALUE 0;
    CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
        AS $$ SELECT pg_catalog.clock_timestamp() + last_value * interval '1 second' FROM leap $$;
    CREATE FUNCTION public.now() RETURNS timestamptz LANGUAGE sql STABLE
        AS $$ SELECT pg_catalog.now() + last_value * interval '1 second' FROM leap $$;
    DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = public, pg_catalog', current_database()); END $$";

#[tokio::test]
async fn a_leap_of_the_clock_holds_closing_and_setting_it_right_loses_nothing() {
    let (database, redis) = (Database::create().await, redis().await);
    database.connect().await.batch_execute(SETTABLE_CLOCK).await.unwrap();
    let api = Server::start(&database.url(), &redis.url(), &[]).await;
    let site = Site { api, sql: database.connect().await, database, redis };
    let hard = site.create("hard", json!({ "soft_close": { "window_seconds": 0 } })).await;
    let scheduled = site.create("scheduled", json!({ "starts_at": in_seconds(600) })).await;
    site.create_sale(1, json!({})).await;
    let order = site.bought("ann", "k").await;
    let set_clock = async |seconds: u32| {
        site.execute(&format!("SELECT setval('leap', {seconds})")).await;
        let is_heard = "installation WHERE proved_at BETWEEN now() - interval '2 seconds' AND now()";
        eventually("a proof by that clock", async || site.count(is_heard).await == 1).await;
        site.until_the_next_proof().await;
        site.get(admin(), "/v1/closing").await.ok()
    };

    assert_eq!(set_clock(50).await["held"], false);
    assert_eq!(pick(&set_clock(86_400).await, &["held", "cause"]), json!([true, "clock_leap"]));
    assert_eq!(site.auction("hard").await["status"], "closing");
    site.buy("bob", "k").await.refused(409, "sale_not_live");
    // What a charge and a webhook leave if they are under way as the clock leaps.
    site.execute(
        "CREATE TEMPORARY TABLE copy AS SELECT * FROM orders;
         UPDATE copy SET id = 'put-off', no = no + 1000, status = 'pending', due_at = now(), hold_until = now();
         INSERT INTO orders SELECT * FROM copy;
         INSERT INTO webhook_deliveries (endpoint_id, payload, due_at) VALUES ('site', '{}', now() + interval '1 hour')",
    )
    .await;
    assert_eq!(set_clock(0).await["held"], true);
    site.hold_closing(false).await;
    for table in ["orders", "webhook_deliveries"] {
        assert_eq!(
            site.count(&format!("{table} WHERE status = 'pending' AND due_at > now() + interval '1 minute'")).await,
            0
        );
    }
    site.let_the_closer_pass().await;
    assert_eq!((site.auction("hard").await, site.auction("scheduled").await), (hard, scheduled));
    assert_eq!(site.order(&order).await["status"], "awaiting_payment");
    assert_eq!(site.get(anyone(), "/v1/sales/drop").await.ok()["status"], "open");
}
