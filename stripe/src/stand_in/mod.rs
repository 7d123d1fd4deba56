//! A local stand-in for Stripe's PaymentIntents, for `outcry dev`, tests and load tests. It moves no money.
//!
//! Any `sk_…` key, `cus_…` customer and `pm_…` payment method works, except these:
//!
//! | Id | Effect |
//! |---|---|
//! | `pm_card_chargeDeclined`, `pm_card_authenticationRequired` | Declined |
//! | `pm_missing`, `cus_missing` | Refused when the intent is created |
//! | `pm_silent` | Charged, and the confirmation is never answered |

mod account;
mod answer;
mod behaviour;
mod hold;
mod intents;
mod ledger;
mod recent;
mod routes;

use std::{net::Ipv4Addr, sync::Arc};

pub use behaviour::{Behaviour, Fault};
pub use hold::{Hold, Step};
pub use ledger::{Ledger, LedgerEntry};
use outcry_shared::service::http;
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::{account::Account, hold::Holds};
pub use crate::Call;

pub const SECRET_KEY: &str = "sk_test_stand_in";

struct Shared {
    account: Mutex<Account>,
    holds: Holds,
}

/// Clones share one account. A started stand-in stops when the last is dropped.
#[derive(Clone)]
pub struct StandIn {
    shared: Arc<Shared>,
    server: Option<Arc<(String, DropGuard)>>,
}

impl StandIn {
    /// A stand-in whose [`Self::router`] the caller serves.
    pub fn new(behaviour: Behaviour) -> Self {
        let shared = Shared { account: Mutex::new(Account::new(behaviour)), holds: Holds::default() };
        Self { shared: Arc::new(shared), server: None }
    }

    /// Serves on a free loopback port.
    pub async fn start(behaviour: Behaviour) -> anyhow::Result<Self> {
        let listener = http::bind((Ipv4Addr::LOCALHOST, 0).into(), false)?;
        let url = format!("http://{}", listener.local_addr()?);
        let (stand_in, stop) = (Self::new(behaviour), CancellationToken::new());
        tokio::spawn(http::serve(listener, stand_in.router(), stop.clone()));
        Ok(Self { server: Some(Arc::new((url, stop.drop_guard()))), ..stand_in })
    }

    pub fn router(&self) -> axum::Router {
        routes::router(self.shared.clone())
    }

    /// # Panics
    /// Unless it came from [`Self::start`].
    pub fn url(&self) -> &str {
        &self.server.as_ref().expect("only a started stand-in has an address").0
    }

    pub fn set_behaviour(&self, behaviour: Behaviour) {
        self.shared.account.lock().set_behaviour(behaviour);
    }

    /// As Stripe does after 24 hours.
    pub fn forget_keys(&self) {
        self.shared.account.lock().forget_keys();
    }

    /// Gives the next such call this fault, whatever the behaviour. Faults queue up.
    pub fn fail_next(&self, call: Call, fault: Fault) {
        self.shared.account.lock().scripted.push((call, fault));
    }

    /// Stops the next such call that is executed, not replayed, at this step.
    pub fn hold(&self, call: Call, step: Step) -> Hold {
        self.shared.holds.add(call, step)
    }

    pub fn ledger(&self) -> Ledger {
        self.shared.account.lock().intents.ledger.clone()
    }
}
