//! A fleet with one lot, reached over TLS.

use std::collections::BTreeMap;
use std::time::Duration;

use outcry_deploy::{Fleet, Front, Link, Server, Settings};
use outcry_local::testing::{DEADLINE, FaultProxy, eventually, redis};
use outcry_local::{Postgres, Redis, random_secret};
use outcry_shared::service::tokens::{Claims, Role, TokenOptions};
use outcry_shared::wire::Timestamp;
use reqwest::{Client, Response};
use serde_json::{Value, json};

pub const LOT: &str = "lot-0";

pub struct Site {
    pub fleet: Fleet,
    pub links: BTreeMap<Link, FaultProxy>,
    pub client: Client,
    keys: TokenOptions,
    pub postgres: Postgres,
    pub redis: Redis,
}

impl Site {
    /// Behind HAProxy, with further `variables` for every server.
    pub async fn balanced(variables: &[(&'static str, &str)]) -> Self {
        Self::start(Front::Haproxy, variables, async |settings| (Fleet::start(settings).await.unwrap(), [].into()))
            .await
    }

    pub async fn breakable(front: Front) -> Self {
        Self::start(front, &[], async |settings| Fleet::start_breakable(settings).await.unwrap()).await
    }

    async fn start(
        front: Front,
        variables: &[(&'static str, &str)],
        start_fleet: impl AsyncFnOnce(Settings<'_>) -> (Fleet, BTreeMap<Link, FaultProxy>),
    ) -> Self {
        let (postgres, redis, secret) = (Postgres::temporary().await.unwrap(), redis().await, random_secret());
        let environment = [&[("OUTCRY_JWT_SECRET", &*secret), ("OUTCRY_DRAIN_SECONDS", "600")], variables].concat();
        let settings = Settings {
            binary: env!("CARGO_BIN_EXE_outcry").into(),
            front,
            postgres: &postgres,
            redis: &redis,
            environment: environment.into_iter().map(|(name, value)| (name, value.to_owned())).collect(),
            pages: None,
        };
        let (fleet, links) = start_fleet(settings).await;
        let client = fleet.proxy.client().unwrap().read_timeout(DEADLINE).build().unwrap();
        let site = Self { fleet, links, client, keys: TokenOptions::with_secret(&secret), postgres, redis };
        let ends_at = Timestamp::now() + Duration::from_secs(3600);
        let lot = json!({
            "id": LOT, "title": "A lot", "currency": "USD", "starting_price": 100, "increment": 5, "ends_at": ends_at,
        });
        assert_eq!(site.post("seller", "/v1/auctions", lot).await.status(), 201);
        site
    }

    /// By the gateways' host name, which behind nginx serves everything.
    pub async fn get(&self, path: &str) -> Response {
        self.client.get(self.fleet.proxy.gateway_url() + path).send().await.unwrap()
    }

    pub async fn post(&self, subject: &str, path: &str, body: Value) -> Response {
        let token = self.keys.sign(&Claims::new(subject, &[Role::Buyer, Role::Seller], Duration::from_secs(600)));
        let request = self.client.post(self.fleet.proxy.api_url() + path);
        request.bearer_auth(token.unwrap()).header("idempotency-key", "key").json(&body).send().await.unwrap()
    }

    pub async fn admin(&self, server: &Server, path: &str) -> Response {
        self.client.get(format!("http://{}{path}", server.service.admin_address())).send().await.unwrap()
    }

    pub async fn gateways_have_reached_the_bid_api(&self) {
        for gateway in self.fleet.gateways() {
            let metrics = async || self.admin(gateway, "/metrics").await.text().await.unwrap();
            let has_reached = async || metrics().await.contains(r#"source_up{source="api"} 1"#);
            eventually("it has reached the bid API", has_reached).await;
        }
    }
}
