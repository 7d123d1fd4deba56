//! Sends generated requests to every route. `checks/schemathesis` installs the tool and runs this.

use outcry_shared::service::tokens::Role;
use tokio::process::Command;

use crate::support::*;

#[tokio::test]
#[ignore = "needs schemathesis: run bid-api/checks/schemathesis"]
async fn schemathesis_finds_no_5xx_and_no_mismatch() {
    let site = Site::start().await;
    // `lot-7` is the description's example of an id, so some requests reach real things.
    site.create("lot-7", json!({ "group": "lot-7" })).await;
    site.bids("lot-7", &[("ann", 150), ("bob", 120), ("ann", 300)]).await;
    site.create_sale(1_000_000, json!({ "id": "lot-7", "per_buyer": 1_000_000 })).await;
    site.sell("sold", "ann", json!({})).await;
    // Generated webhook URLs are stored, and must never be dialled.
    site.execute("CREATE RULE drop_all AS ON INSERT TO webhook_outbox DO INSTEAD NOTHING").await;

    let token = Who::new("tester", &[Role::Buyer, Role::Seller, Role::Admin]).0.unwrap();
    let description = site.request(Method::GET, anyone(), "/openapi.json").build().unwrap().url().to_string();
    let scratch = tempfile::tempdir().unwrap();
    let status = Command::new("schemathesis")
        .args(["--config-file", concat!(env!("CARGO_MANIFEST_DIR"), "/checks/schemathesis.toml"), "run", &description])
        .args(["--header", &format!("Authorization: Bearer {token}")])
        .args(std::env::var("SCHEMATHESIS_ARGUMENTS").unwrap_or_default().split_whitespace())
        .current_dir(scratch.path())
        .status();
    assert!(status.await.unwrap().success());
}
