//! Each release's data opens in this one: the API says what it said then, and secrets and keys still work.

mod making;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use outcry_local::testing::{eventually, free_port, redis};
use outcry_local::{Postgres, Redis, find_program, random_secret};
use outcry_shared::service::tokens::{Claims, Role, TokenOptions};
use reqwest::{Method, Response};
use serde_json::{Map, Value, json};

use crate::harness::{Running, outcry};

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");

struct Api {
    _process: Running,
    _redis: Redis,
    port: u16,
    keys: TokenOptions,
    client: reqwest::Client,
}

impl Api {
    async fn start(postgres: &Postgres, flags: &str) -> Self {
        let (redis, port, secret) = (redis().await, free_port(), random_secret());
        let mut command = outcry(&format!("bid-api --listen 127.0.0.1:{port} --admin-listen 127.0.0.1:0 {flags}"));
        command.args(["--database-url", &postgres.url(), "--redis-url", &redis.url(), "--jwt-secret", &secret]);
        let (_process, client) = (Running::start(&mut command), reqwest::Client::builder().no_proxy().build().unwrap());
        let time = format!("http://127.0.0.1:{port}/v1/time");
        let answers = async || client.get(&time).send().await?.error_for_status();
        eventually("the bid API answers", async || answers().await.map_err(|_| _process.stderr())).await;
        Self { _process, _redis: redis, port, keys: TokenOptions::with_secret(&secret), client }
    }

    /// The body serves as its own idempotency key, so the same call again is a retry.
    async fn call(&self, caller: &str, method: Method, path: &str, body: Value) -> Response {
        let roles: &[Role] = if caller == "staff" { &[Role::Seller, Role::Admin] } else { &[Role::Buyer] };
        let token = self.keys.sign(&Claims::new(caller, roles, Duration::from_secs(600))).unwrap();
        let mut request = self.client.request(method, format!("http://127.0.0.1:{}{path}", self.port));
        if !body.is_null() {
            let key: String = format!("{path}{body}").chars().filter(char::is_ascii_alphanumeric).take(64).collect();
            request = request.header("idempotency-key", key).json(&body);
        }
        request.bearer_auth(token).send().await.unwrap()
    }

    async fn ok(&self, caller: &str, method: Method, path: &str, body: Value) -> Value {
        let response = self.call(caller, method, path, body).await;
        let (status, text) = (response.status(), response.text().await.unwrap());
        assert!(status.is_success(), "{path}: {status} {text}");
        serde_json::from_str(&text).unwrap_or_default()
    }

    async fn get(&self, path: &str) -> Value {
        self.ok("staff", Method::GET, path, Value::Null).await
    }

    async fn bid(&self, buyer: &str, lot: &str, amount: u64) -> Value {
        self.ok(buyer, Method::POST, &format!("/v1/auctions/{lot}/bids"), json!({ "amount": amount })).await
    }
}

/// Runs `psql` or `pg_dump` on the server's database.
fn run_tool(postgres: &Postgres, tool: &str, flags: &[&str], file: &Path) {
    let mut command = Command::new(find_program(tool).unwrap());
    let output = command.args(flags).arg("--file").arg(file).arg(postgres.url()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A later release may add fields.
fn assert_still_says(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, field)| assert_still_says(&now[name], field, &format!("{place} {name}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_still_says(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[tokio::test]
async fn every_releases_data_still_opens() {
    let releases: Vec<_> = Path::new(RELEASES).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let postgres = Postgres::temporary().await.unwrap();
        run_tool(&postgres, "psql", &["--no-psqlrc", "--set=ON_ERROR_STOP=1"], &release.join("dump.sql"));
        let api = Api::start(&postgres, "").await;
        let answers: Map<_, _> = serde_json::from_slice(&std::fs::read(release.join("answers.json")).unwrap()).unwrap();
        for (path, then) in &answers {
            assert_still_says(&api.get(path).await, then, &format!("{} {path}", release.display()));
        }

        assert_eq!(api.get("/v1/groups/winter").await["owner"], "staff");
        assert_eq!(api.get("/v1/closing").await["held"], false);

        let retry = api.call("ada", Method::POST, "/v1/auctions/open/bids", json!({ "amount": 500 })).await;
        assert_eq!(retry.headers()["idempotent-replayed"], "true");
        // Only Ada's silent raise to 900 beats this.
        let challenge = api.bid("chloe", "open", 800).await;
        assert_eq!((&challenge["outcome"], &challenge["auction"]["price"]), (&json!("outbid"), &json!(810)));
        let line = &api.get("/v1/auctions/open/bids?order=desc").await["items"][1];
        let void = format!("/v1/auctions/open/bids/{}/void", line["id"].as_str().unwrap());
        assert_eq!(api.ok("staff", Method::POST, &void, json!({})).await["price"], 410);
        let buy = async |buyer| api.call(buyer, Method::POST, "/v1/sales/open/orders", json!({ "quantity": 1 })).await;
        eventually("a purchase is replayed", async || buy("ada").await.headers().contains_key("idempotent-replayed"))
            .await;
        assert_eq!(buy("mallory").await.status(), 403);
        eventually("a new purchase is taken", async || buy("chloe").await.status() == 202).await;
        assert_eq!(api.get("/v1/sales/open").await["stock"], 3);
    }
}
