use outcry_shared::service::http;
use outcry_stripe::{Status, stand_in::Ledger};
use serde_json::json;

use crate::{attempt, create, start};

#[tokio::test]
async fn seeded_declines_are_set_and_audited_over_http() {
    let http = http::client().build().unwrap();
    let mut runs = Vec::new();
    for seed in [7, 7, 8] {
        let (stand_in, stripe) = start().await;
        let put = |body| http.put(format!("{}/stand-in/behaviour", stand_in.url())).json(&body).send();
        assert_eq!(put(json!({ "decline_rate": 9 })).await.unwrap().status(), 400);
        assert_eq!(put(json!({ "seed": seed, "decline_rate": 0.25 })).await.unwrap().status(), 200);

        let mut paid = Vec::new();
        for number in 0..100 {
            let intent = create(&stripe, number, "pm_1").await;
            paid.push(stripe.confirm(attempt(number), &intent).await.unwrap().status == Status::Paid);
        }
        let ledger: Ledger =
            http.get(format!("{}/stand-in/ledger", stand_in.url())).send().await.unwrap().json().await.unwrap();
        assert_eq!(ledger.charges.len(), paid.iter().filter(|paid| **paid).count());
        assert!((12..40).contains(&ledger.declines), "{}", ledger.declines);
        runs.push(paid);
    }
    assert_eq!(runs[0], runs[1]);
    assert_ne!(runs[0], runs[2]);
}
