//! The client against the stand-in, over HTTP.

mod charging;
mod controls;
mod faults;

use std::sync::LazyLock;

use outcry_shared::wire::{Id, Money};
use outcry_stripe::{
    Attempt, Charge, Settings, Stripe,
    stand_in::{Behaviour, SECRET_KEY, StandIn},
};

static ORDER: LazyLock<Id> = LazyLock::new(|| "order-1".parse().unwrap());

fn attempt(number: u32) -> Attempt<'static> {
    Attempt { order: &ORDER, number }
}

fn card(payment_method: &str) -> Charge<'_> {
    Charge { amount: Money::new(14500).unwrap(), currency: "USD".parse().unwrap(), customer: "cus_1", payment_method }
}

fn settings(stand_in: &StandIn) -> Settings {
    Settings { limit: None, ..Settings::new(stand_in.url(), SECRET_KEY) }
}

async fn start() -> (StandIn, Stripe) {
    let stand_in = StandIn::start(Behaviour::default()).await.unwrap();
    let stripe = Stripe::new(settings(&stand_in)).unwrap();
    (stand_in, stripe)
}

async fn create(stripe: &Stripe, number: u32, payment_method: &str) -> String {
    stripe.create(attempt(number), &card(payment_method)).await.unwrap().id
}
