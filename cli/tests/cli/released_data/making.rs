//! Makes a release's data through the API. Nothing in it is due, so it reads the same for decades and dials nobody.

use std::fs;

use axum::{Router, routing::post};
use outcry_shared::wire::Timestamp;
use outcry_stripe::stand_in::{Behaviour, SECRET_KEY, StandIn};

use super::*;

const FAR_START: &str = "2098-01-01T00:00:00Z";
const FAR_END: &str = "2099-01-01T00:00:00Z";

#[tokio::test]
#[ignore = "writes into the source tree; scripts/dump-release runs it"]
async fn write_this_releases_data() {
    let (postgres, stripe) =
        (Postgres::temporary().await.unwrap(), StandIn::start(Behaviour::default()).await.unwrap());
    let flags = format!("--allow-private-webhooks --stripe-key {SECRET_KEY} --stripe-url {}", stripe.url());
    let api = Api::start(&postgres, &flags).await;
    let receiver = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let webhook = json!({ "url": format!("http://{}/", receiver.local_addr().unwrap()), "events": ["auction.closed"] });
    let receive = Router::new().route("/", post(async || ()));
    tokio::spawn(outcry_shared::service::http::serve(receiver, receive, Default::default()));
    let webhook = api.ok("staff", Method::POST, "/v1/webhooks", webhook).await;
    let deliveries = format!("/v1/webhooks/{}/deliveries?status=delivered", webhook["id"].as_str().unwrap());

    trade(&api).await;
    let count = async |path: &str| api.get(path).await["items"].as_array().unwrap().len();
    for (status, orders) in [("confirmed", 3), ("declined", 2), ("awaiting_payment", 1)] {
        eventually(status, async || count(&format!("/v1/orders?status={status}")).await == orders).await;
    }
    eventually("five closes are delivered", async || count(&deliveries).await == 5).await;
    eventually("the sale ends", async || api.get("/v1/sales/ended").await["version"] == 3).await;

    let lists = ["auctions", "sales", "orders", "webhooks", "blocks", "audit", "auctions/open/raises"];
    let details = ["auctions/open/bids", "auctions/sold/bids", "buyers/ada/payment-method"];
    let mut answers = Map::new();
    for path in lists.iter().chain(&details).map(|path| format!("/v1/{path}")) {
        answers.insert(path.clone(), api.get(&path).await);
    }
    let folder = Path::new(RELEASES).join(env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("answers.json"), format!("{:#}\n", Value::Object(answers))).unwrap();
    run_tool(&postgres, "pg_dump", &["--no-owner", "--no-privileges"], &folder.join("dump.sql"));
}

async fn trade(api: &Api) {
    let staff = async |method, path: &str, body| api.ok("staff", method, path, body).await;
    for (buyer, card) in [("ada", "pm_card_visa"), ("ben", "pm_card_chargeDeclined")] {
        let method = json!({ "customer": format!("cus_{buyer}"), "payment_method": card });
        staff(Method::PUT, &format!("/v1/buyers/{buyer}/payment-method"), method).await;
    }
    staff(Method::PUT, "/v1/buyers/mallory/block", json!({ "reason": "Never pays" })).await;

    let soon = Timestamp::now() + Duration::from_secs(10);
    let lot = json!({
        "title": "Longcase clock, “Zürich”", "currency": "USD", "starting_price": 100, "increment": 10,
        "group": "winter", "ends_at": soon, "soft_close": { "window_seconds": 0 }, "metadata": { "room": 2 },
    });
    let lots = [
        json!({ "id": "scheduled", "starts_at": FAR_START, "ends_at": FAR_END, "soft_close": {} }),
        json!({ "id": "open", "ends_at": FAR_END, "soft_close": {}, "reserve_price": 300 }),
        json!({ "id": "cancelled", "ends_at": FAR_END }),
        json!({ "id": "sold", "increment": [{ "from": 0, "step": 5 }, { "from": 150, "step": 25 }] }),
        json!({ "id": "declined", "bidding": "flat" }),
        json!({ "id": "uncharged", "charge": false, "currency": "JPY" }),
        json!({ "id": "reserve-not-met", "reserve_price": 5000 }),
        json!({ "id": "no-bids" }),
    ];
    let sale = json!({ "title": "A print", "currency": "EUR", "price": 2500, "stock": 5, "ends_at": FAR_END });
    let sales = [
        json!({ "id": "scheduled", "starts_at": FAR_START }),
        json!({ "id": "open" }),
        json!({ "id": "cancelled" }),
        json!({ "id": "ended", "ends_at": soon }),
    ];
    for (path, common, items) in [("/v1/auctions", lot, &lots[..]), ("/v1/sales", sale, &sales)] {
        for own in items {
            let fields = [&common, own].into_iter().flat_map(|part| part.as_object().unwrap().clone());
            staff(Method::POST, path, Value::Object(fields.collect())).await;
        }
        staff(Method::POST, &format!("{path}/cancelled/cancel"), json!({ "reason": "Withdrawn" })).await;
    }

    let bids =
        [("ada", "open", 500), ("ben", "open", 400), ("ada", "open", 900), ("ben", "sold", 160), ("ada", "sold", 700)];
    let lone_bids = [("ben", "declined", 100), ("ada", "uncharged", 100), ("ada", "reserve-not-met", 200)];
    for (buyer, lot, amount) in bids.into_iter().chain(lone_bids) {
        api.bid(buyer, lot, amount).await;
    }
    let mistake = async || api.get("/v1/auctions/sold/bids?order=desc").await["items"][0]["id"].clone();
    api.bid("chloe", "sold", 70_000).await;
    let void = format!("/v1/auctions/sold/bids/{}/void", mistake().await.as_str().unwrap());
    staff(Method::POST, &void, json!({ "reason": "Two noughts too many" })).await;
    for (buyer, sale) in [("ada", "open"), ("ben", "open"), ("ada", "ended")] {
        api.ok(buyer, Method::POST, &format!("/v1/sales/{sale}/orders"), json!({ "quantity": 1 })).await;
    }
}
