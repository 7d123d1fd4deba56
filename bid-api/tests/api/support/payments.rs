use outcry_stripe::stand_in::{Behaviour, SECRET_KEY, StandIn};
use reqwest::Method;

use super::{Client, Reply, Server, Site, Value, admin, anyone, buyer, eventually, in_seconds, json, merged, seller};

/// The key in Redis of the sale `drop`.
pub const GATE: &str = "outcry:gate:{drop}";

/// A site that charges through the stand-in for Stripe.
pub struct Shop {
    pub site: Site,
    pub stripe: StandIn,
}

impl std::ops::Deref for Shop {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

fn stripe_flags(url: &str) -> Vec<&str> {
    vec!["--stripe-url", url, "--stripe-key", SECRET_KEY, "--stripe-rate-limit", "0"]
}

impl Shop {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(flags: &[&str]) -> Self {
        let stripe = StandIn::start(Behaviour::default()).await.unwrap();
        Self { site: Site::with(&[&stripe_flags(stripe.url()), flags].concat()).await, stripe }
    }

    pub async fn another_api(&self) -> Server {
        self.site.another_api(&stripe_flags(self.stripe.url())).await
    }

    pub fn charges(&self, order: &str) -> usize {
        self.stripe.ledger().charges_for(order)
    }
}

impl Site {
    /// Ends every lease and pause, as time would.
    pub async fn end_leases(&self) {
        self.execute("UPDATE orders SET due_at = now() WHERE due_at IS NOT NULL").await;
    }

    /// Sells a lot to `name` for 100, and gives the order's id.
    pub async fn sell(&self, id: &str, name: &str, more: Value) -> String {
        self.create(id, more).await;
        self.bids(id, &[(name, 1_000_000)]).await;
        self.close(id).await;
        self.list(admin(), &format!("/v1/orders?auction={id}")).await[0]["id"].as_str().unwrap().to_owned()
    }
}

impl Client {
    pub async fn store_card(&self, name: &str, payment_method: &str) {
        let card = json!({ "customer": "cus_1", "payment_method": payment_method });
        self.send(Method::PUT, admin(), &format!("/v1/buyers/{name}/payment-method"), card).await.ok();
    }

    pub async fn order(&self, id: &str) -> Value {
        self.get(admin(), &format!("/v1/orders/{id}")).await.ok()
    }

    pub async fn order_becomes(&self, id: &str, status: &str) -> Value {
        eventually(status, async || {
            let order = self.order(id).await;
            if order["status"] == status { Ok(order) } else { Err(order) }
        })
        .await
    }

    pub async fn resolve(&self, id: &str, status: &str) -> Reply {
        self.post(admin(), &format!("/v1/orders/{id}/resolve"), json!({ "status": status })).await
    }

    /// Creates the sale `drop`, which sam sells at 2,500 a unit.
    pub async fn create_sale(&self, stock: u64, more: Value) -> Value {
        self.post(seller("sam"), "/v1/sales", sale(stock, more)).await.is(201)
    }

    pub fn buy_request(&self, name: &str, key: &str, quantity: u64) -> reqwest::RequestBuilder {
        self.keyed(buyer(name), "/v1/sales/drop/orders", key).json(&json!({ "quantity": quantity }))
    }

    pub async fn buy(&self, name: &str, key: &str) -> Reply {
        Reply::patiently(self.buy_request(name, key, 1)).await
    }

    /// Buys one unit, and gives the order's id.
    pub async fn bought(&self, name: &str, key: &str) -> String {
        self.buy(name, key).await.is(202)["id"].as_str().unwrap().to_owned()
    }

    pub async fn stock(&self) -> Value {
        self.get(admin(), "/v1/sales/drop/stock").await.ok()
    }

    /// Waits until the sale is at rest and balances with these units available, held and confirmed.
    pub async fn balances_at(&self, [available, held, confirmed]: [u64; 3]) {
        let expected = json!({
            "initial": available + held + confirmed, "available": available, "held": held, "confirmed": confirmed,
            "redis_stock": available, "reserved": 0, "balanced": true,
        });
        eventually("the stock equation", async || {
            let stock = self.stock().await;
            if stock == expected { Ok(()) } else { Err(stock) }
        })
        .await;
        assert_eq!(self.get(anyone(), "/v1/sales/drop").await.ok()["stock"], available);
    }
}

pub fn sale(stock: u64, more: Value) -> Value {
    let base = json!({
        "id": "drop", "title": "First pressing", "currency": "USD", "price": 2500, "stock": stock,
        "ends_at": in_seconds(3600),
    });
    merged(base, more)
}
