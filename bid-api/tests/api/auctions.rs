//! Creating, reading and listing lots, and bad input.

use std::time::Duration;

use outcry_shared::service::tokens::{Claims, Role, TokenOptions};

use crate::support::*;

#[tokio::test]
async fn a_catalogue_is_created_whole_and_can_be_sent_again() {
    let site = Site::start().await;
    let more = json!({ "group": "spring", "ends_at": in_seconds(3600), "metadata": { "note": "a\u{0}'; --" } });
    let mut lots: Vec<_> = (1..=600).map(|n| lot(&format!("lot-{n}"), more.clone())).collect();
    let create = async |who, lots: &[Value]| site.post(seller(who), "/v1/auctions", json!(lots)).await;
    let made = create("sam", &lots).await.is(201);
    assert_eq!(create("sam", &lots).await.ok(), made);
    assert_eq!(json!(site.paged(anyone(), "/v1/auctions?group=spring", 250).await), made["items"]);
    assert_eq!(made["items"][599]["metadata"], more["metadata"]);

    create("sue", &lots[..1]).await.refused(409, "id_taken");
    lots[599]["reserve_price"] = 900.into();
    lots.push(lot("new", json!({})));
    create("sam", &lots).await.refused(409, "id_taken");
    create("sam", &[lots[600].clone(), lots[600].clone()]).await.invalid("twice");
    create("sam", &[lots[600].clone(), lot("bad", json!({ "title": " " }))]).await.invalid("[1].title");
    create("sam", &vec![lots[600].clone(); 1001]).await.invalid("1,000");
    assert_eq!(site.count("auctions").await, 600);
}

#[tokio::test]
async fn lists_go_by_the_clock_soonest_end_first() {
    let site = Site::start().await;
    site.create("third", json!({ "ends_at": in_seconds(3000), "group": "g" })).await;
    site.create("second", json!({ "ends_at": in_seconds(2000), "starts_at": in_seconds(1000) })).await;
    site.create("first", json!({ "group": "g" })).await;
    site.close("first").await;
    for (query, ids) in [
        ("", json!([["first"], ["second"], ["third"]])),
        ("?ids=third,%20unknown,first,first", json!([["first"], ["third"]])),
        ("?status=open,scheduled", json!([["second"], ["third"]])),
        ("?status=no_bids&group=g", json!([["first"]])),
        ("?ids=second,third&group=g&view=state", json!([["third"]])),
        ("?status=closing", json!([])),
    ] {
        assert_eq!(columns(&site.paged(anyone(), &format!("/v1/auctions{query}"), 1).await, &["id"]), ids, "{query}");
    }
    for (query, cause) in
        [("status=over", "status"), ("limit=1001", "limit"), ("cursor=x", "cursor"), ("ids=a%20b", "ids")]
    {
        site.get(anyone(), &format!("/v1/auctions?{query}")).await.invalid(cause);
    }
}

#[tokio::test]
async fn a_bad_lot_is_refused_by_cause() {
    let site = Site::start().await;
    for (change, cause) in [
        (json!({ "reserve_prise": 500 }), "reserve_prise"),
        (json!({ "soft_close": { "window": 5 } }), "window"),
        (json!({ "soft_close": [] }), "soft_close"),
        (json!({ "starting_price": 1.5 }), "decimal point"),
        (json!({ "starting_price": 1u64 << 53 }), "too large"),
        (json!({ "increment": 0 }), "below 1"),
        (json!({ "increment": [{ "from": 100, "step": 5 }] }), "`from` of 0"),
        (json!({ "ends_at": "2099-01-02T10:00:00" }), "no offset"),
        (json!({ "ends_at": "2001-01-02T10:00:00Z" }), "has passed"),
        (json!({ "starts_at": in_seconds(9000) }), "before `ends_at`"),
        (json!({ "currency": "dollars" }), "ISO 4217"),
        (json!({ "id": "a b" }), "not an id"),
        (json!({ "title": "a\u{0}" }), "NUL"),
        (json!({ "metadata": "x".repeat(9000) }), "8,192"),
    ] {
        site.post(seller("sam"), "/v1/auctions", lot("desk", change)).await.invalid(cause);
    }
    site.post(buyer("ann"), "/v1/auctions", lot("desk", json!({}))).await.refused(403, "forbidden");
    assert_eq!(site.count("auctions").await, 0);
}

#[tokio::test]
async fn a_bad_bid_is_refused_by_cause_and_changes_nothing() {
    let site = Site::start().await;
    let before = site.create("desk", json!({})).await;
    let send = async |who, id: &str, body: &str| {
        Reply::patiently(site.keyed(who, &format!("/v1/auctions/{id}/bids"), "k").body(body.to_owned())).await
    };
    let nested = format!(r#"{{"amount":{}"#, "[".repeat(5000));
    for (body, cause) in [
        (r#"{"amount":150"#, "not valid JSON"),
        (r#"{"amount":150} x"#, "not valid JSON"),
        (&nested, "not valid JSON"),
        ("", "missing field `amount`"),
        ("[150]", "a JSON object"),
        (r#"{"amount":150.0}"#, "decimal point"),
        (r#"{"amount":1e30}"#, "too large"),
        (r#"{"amount":"150"}"#, "is a string"),
        (r#"{"amount":150,"amount":200}"#, "duplicate field"),
        (r#"{"amount":150,"max":200}"#, "`max`"),
    ] {
        send(buyer("ann"), "desk", body).await.invalid(cause);
    }
    send(buyer("ann"), "desk", &" ".repeat(66_000)).await.refused(413, "invalid_request");
    let claims = Claims::new("ann", &[Role::Buyer], Duration::from_secs(60));
    let forged = TokenOptions::with_secret(&"x".repeat(32)).sign(&claims).unwrap();
    for (token, cause) in [(forged, "signature"), ("nonsense".to_owned(), "well-formed")] {
        let problem = send(Who(Some(token)), "desk", r#"{"amount":150}"#).await.refused(401, "unauthenticated");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    assert_eq!((site.auction("desk").await, site.count("idempotency_keys").await), (before, 0));
    for path in ["/v1/auctions/none", "/v1/auctions/none/bids", "/v1/auctions/%FF", "/v1/auctions/a%20b", "/v2"] {
        site.get(anyone(), path).await.refused(404, "not_found");
    }
}

#[tokio::test]
async fn the_api_describes_itself() {
    let site = Site::start().await;
    let description = site.get(anyone(), "/openapi.json").await;
    for reference in description.text.split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(description.body["components"]["schemas"][name].is_object(), "{name} is not described");
    }
    let manual = include_str!("../../../docs/api.md");
    for path in description.body["paths"].as_object().unwrap().keys() {
        assert!(manual.contains(&format!(" {path}`")), "docs/api.md lacks {path}");
    }
    assert!(site.get(anyone(), "/docs").await.text.contains("swagger-ui"));
    assert!(site.get(anyone(), "/docs/swagger-initializer.js").await.text.contains(r#""validatorUrl": "none""#));
    assert_eq!(site.get(anyone(), "/v1/time").await.headers["cache-control"], "no-store");
}

#[tokio::test]
async fn a_list_goes_by_the_clock_while_the_closer_is_behind() {
    let site = Site::start().await;
    let ids = ["overdue", "never-opened", "started", "waiting", "open"];
    for id in ids {
        let starts_at = (!["overdue", "open"].contains(&id)).then(|| in_seconds(600));
        site.create(id, json!({ "group": "g", "starts_at": starts_at })).await;
    }
    let closer_is_behind = site.database.connect().await;
    closer_is_behind.batch_execute("BEGIN; SELECT FROM auctions FOR KEY SHARE").await.unwrap();
    site.execute("UPDATE auctions SET starts_at = now() - interval '1 hour' WHERE id IN ('started', 'never-opened')")
        .await;
    site.set_ends(&[("overdue", -9), ("never-opened", -8), ("started", 700), ("waiting", 800), ("open", 900)]).await;
    for (statuses, due) in [
        ("closing", &ids[..2]),
        ("open", &["started", "open"]),
        ("scheduled", &["waiting"]),
        ("open,scheduled", &ids[2..]),
        ("", &ids),
    ] {
        for group in ["", "&group=g"] {
            let found = site.paged(anyone(), &format!("/v1/auctions?status={statuses}{group}"), 1).await;
            assert_eq!(found.iter().map(|lot| &lot["id"]).collect::<Vec<_>>(), due, "{statuses}{group}");
        }
    }
}

#[tokio::test]
async fn a_lots_audit_log_reads_the_same_in_pages_of_any_size() {
    let site = Site::start().await;
    site.create("desk", json!({ "soft_close": { "window_seconds": 7200, "extend_seconds": 7200 } })).await;
    for (name, amount) in [("ann", 150), ("bob", 120), ("ann", 300), ("bob", 400), ("cy", 500)] {
        site.bids("desk", &[(name, amount)]).await;
        site.post(admin(), "/v1/auctions/desk/extend", json!({ "seconds": 1 })).await.ok();
    }
    for types in ["", "bid.outbid,auction.extended"] {
        let mut whole = site.list(admin(), &format!("/v1/audit?type={types}")).await;
        for order in ["asc", "desc"] {
            let path = format!("/v1/audit?auction=desk&type={types}&order={order}");
            assert_eq!((&site.paged(admin(), &path, 1).await, &site.paged(admin(), &path, 2).await), (&whole, &whole));
            whole.reverse();
        }
        assert!(whole.len() >= 8);
    }
}
