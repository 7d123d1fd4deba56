use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn status_lists_the_most_watched_first() {
    let (_redis, gateway, _) = stack(&[]).await;
    let _watchers = [
        gateway.websocket("auctions=quiet,busy").await,
        gateway.sse("auctions=busy&sales=drop").await,
        gateway.websocket("auctions=busy&sales=drop").await,
    ];
    let most_watched = json!([
        { "type": "auction", "id": "busy", "watchers": 3 },
        { "type": "sale", "id": "drop", "watchers": 2 },
        { "type": "auction", "id": "quiet", "watchers": 1 },
    ]);
    let status = gateway.status().await;
    assert_eq!(
        (&status["most_watched"], &status["connections"], &status["topics"]),
        (&most_watched, &json!(3), &json!(3))
    );
}

#[tokio::test]
async fn every_documented_metric_is_exported_and_none_names_an_item() {
    let (redis, gateway, publisher) = stack(&["--max-connections", "2"]).await;
    publisher.publish(&lot("telltale", 1)).await;
    let mut watcher = gateway.websocket("auctions=telltale").await;
    let leaver = gateway.sse("").await;
    assert_eq!(gateway.get("/v1/sse").send().await.unwrap().status(), 503);
    drop(leaver);
    ask::<()>(&redis.url(), &["PUBLISH", "outcry:auction:telltale", "{"]).await.unwrap();
    ask::<()>(&redis.url(), &["CLIENT", "KILL", "TYPE", "pubsub"]).await.unwrap();
    watcher.until_live(false).await;
    publisher.publish(&lot("telltale", 2)).await;
    watcher.reaches("telltale", 2).await;
    gateway.has_connections(1).await;

    let metrics = gateway.admin_get("/metrics").await.text().await.unwrap();
    let manual = include_str!("../../../docs/gateway.md");
    let documented: Vec<_> =
        manual.lines().filter_map(|row| row.strip_prefix("| `outcry_")?.split('`').next()).collect();
    assert!(documented.len() > 10);
    for name in documented {
        assert!(metrics.contains(&format!("# TYPE outcry_{name} ")), "outcry_{name} is not in\n{metrics}");
    }
    assert!(!metrics.contains("telltale"));
}
