use std::collections::HashSet;

use futures::StreamExt;
use outcry_local::testing::{DEADLINE, eventually};
use outcry_shared::wire::Timestamp;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::harness::Dev;

/// Sends the banner's `curl` command, word for word.
async fn send_printed_bid(dev: &Dev) -> Value {
    let banner = dev.process.stdout();
    let command = banner.split_once("curl ").unwrap().1;
    let quoted: Vec<_> = command.split('\'').skip(1).step_by(2).collect();
    let (body, headers) = quoted.split_last().unwrap();
    let mut request = dev.client.post(command.split(' ').next().unwrap()).body((*body).to_owned());
    for (name, value) in headers.iter().map(|header| header.split_once(": ").unwrap()) {
        request = request.header(name, value);
    }
    request.send().await.unwrap().json().await.unwrap()
}

async fn read_until(stream: &mut (impl StreamExt<Item = Vec<u8>> + Unpin), wanted: &str) {
    let mut text = String::new();
    while !text.contains(wanted) {
        text += str::from_utf8(&tokio::time::timeout(DEADLINE, stream.next()).await.unwrap().unwrap()).unwrap();
    }
}

#[tokio::test]
async fn the_printed_bid_reaches_websocket_sse_and_polling_watchers() {
    let data = tempdir().unwrap();
    let dev = Dev::start(data.path(), "--no-bidders").await;
    let socket = tokio_tungstenite::connect_async(dev.url("/v1/ws?auctions=practice").replace("http", "ws")).await;
    let mut socket = socket.unwrap().0.map(|message| message.unwrap().into_data().to_vec());
    let events = dev.client.get(dev.url("/v1/sse?auctions=practice")).send().await.unwrap();
    let mut events = Box::pin(futures::stream::unfold(events, async |mut events| {
        Some((events.chunk().await.unwrap()?.to_vec(), events))
    }));
    read_until(&mut socket, r#""version":1,"#).await;
    read_until(&mut events, r#""version":1,"#).await;

    let answer = send_printed_bid(&dev).await;
    assert_eq!(answer["outcome"], "leading", "{answer}");
    let leader = format!(r#""leader":{}"#, answer["alias"]);
    read_until(&mut socket, &leader).await;
    read_until(&mut events, &leader).await;
    let polled = async || dev.get("/v1/poll?auctions=practice").await["items"][0] == answer["auction"];
    eventually("a poll shows the bid", polled).await;
    assert_eq!(dev.get("/demo/status").await["connections"], 2);
}

#[tokio::test]
async fn the_demo_is_varied_gets_bids_charges_a_buyer_and_renews_itself() {
    let data = tempdir().unwrap();
    let dev = Dev::start(data.path(), "").await;
    let open = async |kind| dev.get(&format!("/v1/{kind}?status=open")).await["items"].as_array().unwrap().clone();
    let lots = open("auctions").await;
    let seen: HashSet<_> =
        lots.iter().flat_map(|lot| [&lot["currency"], &lot["reserve"]]).filter_map(Value::as_str).collect();
    assert!(["USD", "JPY", "KWD", "none", "not_met"].iter().all(|it| seen.contains(it)), "{seen:?}");
    eventually("a simulated bid", async || open("auctions").await.iter().any(|lot| lot["bid_count"] != 0)).await;

    let (sale, ada) = (open("sales").await[0]["id"].as_str().unwrap().to_owned(), dev.token("ada").await);
    let order = dev.post(&format!("/v1/sales/{sale}/orders"), &ada, json!({ "quantity": 1 })).await;
    let order = dev.url(&format!("/v1/orders/{}", order["id"].as_str().unwrap()));
    let read = async || dev.client.get(&order).bearer_auth(&ada).send().await.unwrap().json::<Value>().await.unwrap();
    eventually("the charge", async || read().await["status"] == "confirmed").await;

    let staff = dev.token("staff").await;
    dev.post("/v1/groups/demo/cancel", &staff, json!({})).await;
    dev.post(&format!("/v1/sales/{sale}/cancel"), &staff, json!({})).await;
    eventually("new lots and a new sale", async || {
        open("auctions").await.len() == 13 && open("sales").await.len() == 1
    })
    .await;
    let soonest: Timestamp = open("auctions").await[0]["ends_at"].as_str().unwrap().parse().unwrap();
    assert!(soonest.since(Timestamp::now()).as_secs() <= 60);
}

#[tokio::test]
async fn tokens_go_only_to_the_demos_own_pages() {
    let data = tempdir().unwrap();
    let dev = Dev::start(data.path(), "--lots 0").await;
    let (own, rebound) = (format!("localhost:{}", dev.port), format!("rebound.test:{}", dev.port));
    for (method, host, origin, subject, status) in [
        ("POST", &own, format!("http://{own}"), "staff", 200),
        ("POST", &own, format!("http://{own}"), "stranger", 404),
        ("POST", &own, "http://localhost:1".to_owned(), "staff", 403),
        ("POST", &own, "null".to_owned(), "staff", 403),
        ("OPTIONS", &own, "https://elsewhere.test".to_owned(), "staff", 403),
        ("POST", &rebound, format!("http://{rebound}"), "staff", 403),
    ] {
        let request = dev.client.request(method.parse().unwrap(), dev.url("/demo/tokens"));
        let request = request.header("host", host).header("origin", &origin).json(&json!({ "subject": subject }));
        let response = request.header("access-control-request-method", "POST").send().await.unwrap();
        assert_eq!(response.status(), status, "{method} to {host} from {origin}");
        assert!(!response.headers().contains_key("access-control-allow-origin"));
    }
}
