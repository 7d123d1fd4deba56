use outcry_shared::service::tokens::{Role, TokenOptions};
use serde_json::Value;
use tempfile::tempdir;

use crate::harness::{Dev, finish, outcry};

const SECRET: &str = "a secret that is at least 32 bytes long";

#[tokio::test]
async fn a_token_is_signed_with_the_given_key_and_a_missing_key_is_explained() {
    let printed =
        finish(outcry("token --subject ada --role Seller --role admin").env("OUTCRY_JWT_SECRET", SECRET)).await;
    let verifier = TokenOptions::with_secret(SECRET).verifier().unwrap().unwrap();
    let claims = verifier.verify(printed.stdout.trim()).await.unwrap();
    assert_eq!((&*claims.subject, claims.roles), ("ada", vec![Role::Seller, Role::Admin]));

    let empty = tempdir().unwrap();
    let refused = finish(outcry("token --subject ada --data-dir").arg(empty.path())).await;
    assert!(refused.code == Some(1) && refused.stderr.contains("OUTCRY_JWT_SECRET"), "{}", refused.stderr);
}

#[tokio::test]
async fn help_names_defaults_and_variables_but_no_value() {
    let help = finish(outcry("bid-api --help").env("OUTCRY_DATABASE_URL", "postgres://u:hunter2@db.test")).await.stdout;
    assert!(
        help.contains("OUTCRY_DATABASE_URL") && help.contains("127.0.0.1:8081") && !help.contains("hunter2"),
        "{help}"
    );
    assert!(finish(&mut outcry("completions bash")).await.stdout.contains("--reuse-port"));
}

#[tokio::test]
async fn logs_off_a_terminal_are_json_and_never_show_sql_parameters() {
    let data = tempdir().unwrap();
    let dev = Dev::start(data.path(), "--no-bidders --log trace,tokio_postgres=trace").await;
    dev.post(
        "/v1/auctions/practice/bids",
        &dev.token("ada").await,
        serde_json::json!({ "amount": 987_654_321_987_i64 }),
    )
    .await;
    dev.process.signal(outcry_local::Signal::TERM);
    let logs = dev.process.finished().await.stderr;
    assert!(logs.lines().count() > 0 && !logs.contains("987654321987"));
    assert!(logs.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["level"].is_string()));
}
