//! The four calls.

mod amount;
mod pace;
mod reply;
mod settings;
mod transport;

use std::sync::Arc;

use outcry_shared::wire::{Currency, Id, Money};
pub use settings::{DEFAULT_URL, RateLimit, Settings};

use self::{
    reply::Reply,
    transport::{Request, Transport},
};
use crate::{Call, Failure, Intent};

/// One try at charging an order. It has one intent, and names the idempotency keys.
#[derive(Clone, Copy, Debug)]
pub struct Attempt<'a> {
    pub order: &'a Id,
    pub number: u32,
}

impl Attempt<'_> {
    fn key(self, step: &str) -> String {
        format!("outcry:{}:{}:{step}", self.order, self.number)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Charge<'a> {
    /// In ISO 4217 minor units.
    pub amount: Money,
    pub currency: Currency,
    pub customer: &'a str,
    /// A card that is attached to the customer.
    pub payment_method: &'a str,
}

/// Cheap to clone. Clones share connections and the rate limit.
#[derive(Clone)]
pub struct Stripe(Arc<Transport>);

impl Stripe {
    pub fn new(settings: Settings) -> anyhow::Result<Self> {
        Ok(Self(Arc::new(Transport::new(settings)?)))
    }

    /// Makes an unconfirmed intent, which charges nothing.
    pub async fn create(&self, attempt: Attempt<'_>, charge: &Charge<'_>) -> Result<Intent, Failure> {
        let amount = amount::in_stripe_units(charge.amount, charge.currency)?.to_string();
        let currency = charge.currency.as_str().to_ascii_lowercase();
        let form = [
            ("amount", amount.as_str()),
            ("currency", &currency),
            ("customer", charge.customer),
            ("payment_method", charge.payment_method),
            // Stripe takes `error_on_requires_action` only on an intent that names its types.
            ("payment_method_types[]", "card"),
            ("metadata[outcry_order]", attempt.order.as_str()),
        ];
        let request = |key| Request { call: Call::Create, path: &[], key, form: &form };
        let mut reply = self.0.send(request(Some(attempt.key("create")))).await;
        if matches!(reply, Reply::KeySpent(_)) {
            // A spare intent is harmless: only the one whose id the caller stores is ever confirmed.
            reply = self.0.send(request(None)).await;
        }
        match reply {
            Reply::LookAgain => Err(Failure::PaymentMethodRefused("the card cannot be used".to_owned())),
            reply => conclude(reply),
        }
    }

    /// Charges the intent with the buyer absent. An intent that has already moved on is reported as it is.
    ///
    /// Stripe replays a 500 for as long as it keeps the key. If the intent is still unconfirmed after one,
    /// confirm it again as the next attempt, which has a new key.
    pub async fn confirm(&self, attempt: Attempt<'_>, intent: &str) -> Result<Intent, Failure> {
        let form = &[("off_session", "true"), ("error_on_requires_action", "true")];
        let key = Some(attempt.key("confirm"));
        self.change(intent, Request { call: Call::Confirm, path: &[intent, "confirm"], key, form }).await
    }

    /// Makes sure that the intent is never paid, unless it is too late: the status may come back `Paid`.
    pub async fn cancel(&self, intent: &str) -> Result<Intent, Failure> {
        // Cancelling twice does no harm, and a key would make one 500 last.
        self.change(intent, Request { call: Call::Cancel, path: &[intent, "cancel"], key: None, form: &[] }).await
    }

    pub async fn retrieve(&self, intent: &str) -> Result<Intent, Failure> {
        conclude(self.0.send(Request { call: Call::Retrieve, path: &[intent], key: None, form: &[] }).await)
    }

    async fn change(&self, intent: &str, request: Request<'_>) -> Result<Intent, Failure> {
        match self.0.send(request).await {
            Reply::LookAgain => self.retrieve(intent).await.map_err(|failure| Failure::Unknown(failure.to_string())),
            reply => conclude(reply),
        }
    }
}

fn conclude(reply: Reply) -> Result<Intent, Failure> {
    match reply {
        Reply::Intent(intent) => Ok(intent),
        Reply::Failed(failure) => Err(failure),
        Reply::KeySpent(cause) => Err(Failure::Unknown(cause)),
        Reply::LookAgain => Err(Failure::Unknown("the answer holds no intent".to_owned())),
    }
}
