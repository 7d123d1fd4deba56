//! Who may list in a group, and moving its ends.

use crate::support::*;

#[tokio::test]
async fn a_group_is_its_first_sellers_until_they_or_an_admin_let_others_in() {
    let site = Site::start().await;
    let list =
        async |name: &str, id: &str| site.post(seller(name), "/v1/auctions", lot(id, json!({ "group": "g" }))).await;
    let set = async |method, who, body| site.send(method, who, "/v1/groups/g", body).await;
    set(Method::PATCH, seller("sam"), json!({})).await.refused(404, "not_found");
    list("sam", "desk").await.is(201);

    let both = json!([lot("loose", json!({})), lot("lamp", json!({ "group": "g" }))]);
    site.post(seller("sue"), "/v1/auctions", both).await.refused(403, "forbidden");
    site.post(seller("sue"), "/v1/auctions", lot("loose", json!({}))).await.is(201);
    let move_in = async |who| site.send(Method::PATCH, who, "/v1/auctions/loose", json!({ "group": "g" })).await;
    move_in(seller("sue")).await.refused(403, "forbidden");
    set(Method::PUT, seller("sue"), json!({ "sellers": ["sue"] })).await.refused(403, "forbidden");

    let group = set(Method::PUT, seller("sam"), json!({ "sellers": ["sue", "sue"] })).await.ok();
    assert_eq!(group, json!({ "id": "g", "owner": "sam", "sellers": ["sue"] }));
    assert_eq!(set(Method::PATCH, seller("sam"), json!({})).await.ok(), group);
    assert_eq!(site.get(admin(), "/v1/groups/g").await.ok(), group);
    site.get(seller("sue"), "/v1/groups/g").await.refused(403, "forbidden");
    site.get(anyone(), "/v1/groups/g").await.refused(401, "unauthenticated");
    let lamp = lot("lamp", json!({ "group": "g" }));
    site.post(seller("sue"), "/v1/auctions", lamp.clone()).await.is(201);

    set(Method::PUT, admin(), json!({})).await.ok();
    list("sue", "rug").await.refused(403, "forbidden");
    site.post(seller("sue"), "/v1/auctions", lamp).await.ok();
    move_in(admin()).await.ok();
    set(Method::PATCH, seller("sam"), json!({ "owner": "sue" })).await.refused(403, "forbidden");
    set(Method::PATCH, admin(), json!({ "owner": "sue" })).await.ok();
    list("sue", "rug").await.is(201);
    let log = site.list(admin(), "/v1/audit?type=group.updated").await;
    assert_eq!(columns(&log, &["actor"]), json!([["sam"], ["root"], ["root"]]));
}

#[tokio::test]
async fn of_sellers_who_race_for_a_new_group_one_gets_it() {
    let site = Site::start().await;
    let names = ["a", "b", "c", "d", "e", "f"];
    let listings = names.map(|name| site.post(seller(name), "/v1/auctions", lot(name, json!({ "group": "g" }))));
    let mut statuses: Vec<_> = futures::future::join_all(listings).await.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [201, 403, 403, 403, 403, 403]);
    site.send(Method::PUT, seller("sam"), "/v1/groups/reserved", json!({})).await.is(201);
    site.post(seller("a"), "/v1/auctions", lot("x", json!({ "group": "reserved" }))).await.refused(403, "forbidden");
}

#[tokio::test]
async fn an_extension_keeps_a_groups_spacing_and_is_made_once_under_a_key() {
    let site = Site::start().await;
    for id in ["a", "b", "c"] {
        site.create(id, json!({ "group": "g" })).await;
    }
    site.set_ends(&[("a", 600), ("b", 630), ("c", 660)]).await;
    let end = in_seconds(7200);
    let offsets = async || {
        let lots = site.list(anyone(), "/v1/auctions?group=g").await;
        lots.iter().map(|lot| time(&lot["ends_at"]).since(end).as_millis() / 1000).collect::<Vec<_>>()
    };
    for _ in 0..2 {
        site.post(seller("sam"), "/v1/groups/g/extend", json!({ "ends_at": end })).await.ok();
        assert_eq!((site.end_of("a").await, offsets().await), (end, vec![0, 30, 60]));
    }

    let extend = |path: &str, key, seconds: u32| {
        Reply::patiently(site.keyed(seller("sam"), path, key).json(&json!({ "seconds": seconds })))
    };
    for (path, key) in [("/v1/groups/g/extend", "1"), ("/v1/auctions/c/extend", "2")] {
        let (first, twin) = tokio::join!(extend(path, key, 5), extend(path, key, 5));
        assert_ne!(first.is_replay(), twin.is_replay());
        assert_eq!(first.ok(), twin.ok());
        extend(path, key, 6).await.refused(409, "idempotency_key_reused");
    }
    assert_eq!(offsets().await, [5, 35, 70]);

    site.hold_closing(true).await;
    site.set_ends(&[("a", -90), ("b", -60), ("c", -30)]).await;
    extend("/v1/groups/g/extend", "3", 600).await.ok();
    assert_eq!(site.end_of("c").await.since(site.end_of("a").await).as_millis(), 60_000);
}
