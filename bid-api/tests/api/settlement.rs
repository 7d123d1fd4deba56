//! Charging an auction's order, whatever Stripe does and wherever a worker dies.

use outcry_stripe::{
    Call,
    stand_in::{Fault, Step},
};

use crate::support::*;

#[tokio::test]
async fn a_sold_lot_is_charged_once_and_shown_only_to_its_parties() {
    let shop = Shop::start().await;
    let _second = shop.another_api().await;
    shop.store_card("ann", "pm_visa").await;
    let id = shop.sell("desk", "ann", json!({ "group": "spring" })).await;
    let order = shop.order_becomes(&id, "confirmed").await;
    let names = ["version", "auction", "buyer", "amount", "currency", "quantity"];
    assert_eq!(pick(&order, &names), json!([2, "desk", "ann", 100, "USD", 1]));
    assert_eq!((shop.charges(&id), shop.stripe.ledger().charges.len()), (1, 1));

    for query in
        ["", "?auction=desk", "?group=spring", "?kind=auction", "?status=confirmed,pending", "?buyer=ann&order=desc"]
    {
        for (who, sees) in [(buyer("ann"), 1), (seller("sam"), 1), (admin(), 1), (buyer("bob"), 0), (seller("sue"), 0)]
        {
            assert_eq!(shop.list(who, &format!("/v1/orders{query}")).await.len(), sees, "{query}");
        }
    }
    for query in ["status=pending", "kind=sale"] {
        assert!(shop.list(admin(), &format!("/v1/orders?{query}")).await.is_empty(), "{query}");
    }
    assert_eq!(shop.get(buyer("ann"), &format!("/v1/orders/{id}")).await.ok(), order);
    shop.get(buyer("bob"), &format!("/v1/orders/{id}")).await.refused(404, "not_found");
    shop.resolve(&id, "cancelled").await.refused(409, "order_settled");
    shop.post(admin(), &format!("/v1/orders/{id}/retry"), json!({})).await.refused(409, "order_settled");
}

#[tokio::test]
async fn without_a_provider_an_order_waits_for_an_admin() {
    let site = Site::start().await;
    let id = site.sell("desk", "ann", json!({})).await;
    assert_eq!(pick(&site.order(&id).await, &["status", "reason"]), json!(["awaiting_payment", "no_provider"]));
    let (path, paid) = (format!("/v1/orders/{id}/resolve"), json!({ "status": "confirmed", "reason": "cash" }));
    site.post(buyer("ann"), &path, paid.clone()).await.refused(403, "forbidden");
    site.post(seller("sam"), &path, paid.clone()).await.refused(403, "forbidden");
    for _ in 0..2 {
        assert_eq!(
            pick(&site.post(admin(), &path, paid.clone()).await.ok(), &["status", "version"]),
            json!(["confirmed", 2])
        );
    }
    let last = site.list(admin(), "/v1/audit?auction=desk&order=desc").await.remove(0);
    assert_eq!((&last["actor"], &last["data"]["note"]), (&json!("root"), &json!("cash")));
}

#[tokio::test]
async fn what_cannot_be_charged_is_left_to_the_site_with_its_reason() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    for (lot, name, terms, reason) in [
        ("a", "bob", json!({}), "no_payment_method"),
        ("b", "ann", json!({ "charge": false }), "charge_off"),
        ("c", "ann", json!({ "starting_price": 1 }), "amount_refused"),
    ] {
        let id = shop.sell(lot, name, terms).await;
        assert_eq!(shop.order_becomes(&id, "awaiting_payment").await["reason"], reason);
    }
    assert!(shop.stripe.ledger().charges.is_empty());
}

#[tokio::test]
async fn a_declined_order_can_be_charged_again() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_card_chargeDeclined").await;
    let id = shop.sell("desk", "ann", json!({})).await;
    let declined = shop.order_becomes(&id, "declined").await;
    shop.store_card("ann", "pm_visa").await;
    shop.post(admin(), &format!("/v1/orders/{id}/retry"), json!({})).await.ok();
    assert_ne!(shop.order_becomes(&id, "confirmed").await["payment_intent"], declined["payment_intent"]);
    assert_eq!(shop.charges(&id), 1);
}

#[tokio::test]
async fn every_fault_of_stripes_ends_in_one_charge() {
    let shop = Shop::with(&["--stripe-timeout-seconds", "2"]).await;
    shop.store_card("ann", "pm_visa").await;
    for (number, (call, fault)) in [Call::Create, Call::Confirm]
        .into_iter()
        .flat_map(|call| {
            [Fault::RateLimited, Fault::ErrorBefore, Fault::ErrorAfter, Fault::Silence].map(|it| (call, it))
        })
        .enumerate()
    {
        shop.stripe.fail_next(call, fault);
        let id = shop.sell(&format!("lot-{number}"), "ann", json!({})).await;
        shop.order_becomes(&id, "confirmed").await;
        assert_eq!(shop.charges(&id), 1, "{call:?} {fault:?}");
    }
}

#[tokio::test]
async fn an_unknown_outcome_is_listed_and_asked_about_again() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    shop.stripe.fail_next(Call::Confirm, Fault::ErrorAfter);
    let asking = shop.stripe.hold(Call::Retrieve, Step::Before);
    shop.stripe.fail_next(Call::Retrieve, Fault::ErrorBefore);
    let id = shop.sell("desk", "ann", json!({})).await;
    asking.reached().await;
    let asking_again = shop.stripe.hold(Call::Retrieve, Step::Before);
    asking.release();
    asking_again.reached().await;
    assert_eq!(shop.list(admin(), "/v1/orders?status=needs_reconciliation").await[0]["id"], id);
    shop.stripe.forget_keys();
    asking_again.release();
    shop.order_becomes(&id, "confirmed").await;
    assert_eq!(shop.charges(&id), 1);
}

#[tokio::test]
async fn a_worker_killed_at_any_step_leaves_one_charge_or_none() {
    let mut shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    shop.store_card("dee", "pm_card_chargeDeclined").await;
    let paid = [Call::Create, Call::Confirm].map(|call| ("ann", call, "confirmed", 1));
    let declined = [Call::Confirm, Call::Cancel].map(|call| ("dee", call, "declined", 0));
    for (name, call, status, charges) in paid.into_iter().chain(declined) {
        for step in [Step::Before, Step::After] {
            let hold = shop.stripe.hold(call, step);
            let id = shop.sell(&format!("{name}-{call:?}-{step:?}"), name, json!({})).await;
            hold.reached().await;
            shop.site.api.kill().await;
            hold.release();
            // As if the next worker came a day later: the stored intent must be enough.
            shop.stripe.forget_keys();
            shop.end_leases().await;
            shop.site.api = shop.another_api().await;
            shop.order_becomes(&id, status).await;
            assert_eq!(shop.charges(&id), charges, "{name} {call:?} {step:?}");
        }
    }
}

#[tokio::test]
async fn a_frozen_worker_that_wakes_after_another_has_charged_does_no_harm() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    for (call, step) in [(Call::Create, Step::After), (Call::Confirm, Step::Before)] {
        let frozen = shop.stripe.hold(call, step);
        let id = shop.sell(&format!("{call:?}"), "ann", json!({})).await;
        frozen.reached().await;
        shop.end_leases().await;
        shop.order_becomes(&id, "confirmed").await;
        frozen.release();
    }
    let last = shop.sell("last", "ann", json!({})).await;
    shop.order_becomes(&last, "confirmed").await;
    assert_eq!((shop.stripe.ledger().charges.len(), shop.stripe.ledger().charged_twice()), (3, vec![]));
}

#[tokio::test]
async fn resolving_an_order_in_mid_charge_goes_by_stripes_word() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    let not_yet = shop.stripe.hold(Call::Confirm, Step::Before);
    let unpaid = shop.sell("desk", "ann", json!({})).await;
    not_yet.reached().await;
    assert_eq!(shop.resolve(&unpaid, "cancelled").await.ok()["status"], "cancelled");
    not_yet.release();

    let too_late = shop.stripe.hold(Call::Confirm, Step::After);
    let paid = shop.sell("lamp", "ann", json!({})).await;
    eventually("the charge", async || shop.charges(&paid) == 1).await;
    shop.resolve(&paid, "cancelled").await.refused(409, "order_settled");
    too_late.release();
    assert_eq!(shop.order(&paid).await["status"], "confirmed");
    assert_eq!((shop.order(&unpaid).await["status"].as_str(), shop.charges(&unpaid)), (Some("cancelled"), 0));
}

#[tokio::test]
async fn an_order_paid_elsewhere_is_never_charged_however_the_cancel_fails() {
    for fault in [Fault::RateLimited, Fault::ErrorBefore, Fault::ErrorAfter] {
        let shop = Shop::start().await;
        shop.store_card("ann", "pm_visa").await;
        let confirm = shop.stripe.hold(Call::Confirm, Step::Before);
        shop.stripe.fail_next(Call::Confirm, Fault::RateLimited);
        let id = shop.sell("desk", "ann", json!({})).await;
        confirm.reached().await;
        shop.stripe.fail_next(Call::Cancel, fault);
        // The client may learn the truth by reading the intent, or leave the rest to a worker.
        let answer = shop.resolve(&id, "confirmed").await;
        assert!([200, 503].contains(&answer.status), "{}", answer.status);
        confirm.release();
        shop.end_leases().await;
        assert_eq!(shop.order_becomes(&id, "confirmed").await["reason"], "resolved_by_admin");
        assert_eq!(shop.charges(&id), 0);
    }
}

#[tokio::test]
async fn an_admins_word_is_audited_even_if_a_worker_finishes_the_job() {
    let mut shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    let confirm = shop.stripe.hold(Call::Confirm, Step::Before);
    let id = shop.sell("desk", "ann", json!({})).await;
    confirm.reached().await;
    let cancel = shop.stripe.hold(Call::Cancel, Step::After);
    let resolve = shop.request(Method::POST, admin(), &format!("/v1/orders/{id}/resolve"));
    tokio::spawn(resolve.json(&json!({ "status": "confirmed", "reason": "cash" })).send());
    cancel.reached().await;
    shop.site.api.kill().await;
    cancel.release();
    confirm.release();
    shop.end_leases().await;
    shop.site.api = shop.another_api().await;
    shop.order_becomes(&id, "confirmed").await;
    let log = shop.list(admin(), "/v1/audit?auction=desk").await;
    assert!(log.iter().any(|event| event["actor"] == "root" && event["data"]["note"] == "cash"), "{log:?}");
}

#[tokio::test]
async fn a_card_that_is_removed_or_replaced_between_attempts_is_not_charged() {
    let shop = Shop::start().await;
    for (lot, status) in [("removed", "awaiting_payment"), ("replaced", "declined")] {
        shop.store_card("ann", "pm_visa").await;
        let created = shop.stripe.hold(Call::Create, Step::After);
        shop.stripe.fail_next(Call::Confirm, Fault::RateLimited);
        let id = shop.sell(lot, "ann", json!({})).await;
        created.reached().await;
        match lot {
            "removed" => _ = shop.send(Method::DELETE, admin(), "/v1/buyers/ann/payment-method", json!({})).await,
            _ => shop.store_card("ann", "pm_card_chargeDeclined").await,
        }
        created.release();
        shop.order_becomes(&id, status).await;
        assert_eq!(shop.charges(&id), 0);
    }
}

#[tokio::test]
async fn an_order_says_when_stripe_keeps_refusing_the_key() {
    let mut shop = Shop::start().await;
    shop.site.api.kill().await;
    shop.site.api = shop.site.another_api(&["--stripe-url", shop.stripe.url(), "--stripe-key", "revoked"]).await;
    shop.store_card("ann", "pm_visa").await;
    let id = shop.sell("desk", "ann", json!({})).await;
    eventually("the reason", async || {
        shop.end_leases().await;
        pick(&shop.order(&id).await, &["status", "reason"]) == json!(["pending", "provider_unavailable"])
    })
    .await;
    shop.site.api.kill().await;
    shop.end_leases().await;
    shop.site.api = shop.another_api().await;
    assert_eq!(shop.order_becomes(&id, "confirmed").await["reason"], Value::Null);
}
