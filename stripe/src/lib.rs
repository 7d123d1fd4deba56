//! A client for the part of Stripe's PaymentIntents API that settles an order, and a local stand-in for that part.
//!
//! [`Stripe::create`] charges nothing, so the caller can store the intent's id before [`Stripe::confirm`] charges it.
//! An intent is paid at most once, however often it is confirmed.

mod client;
mod outcome;
pub mod stand_in;

pub use client::{Attempt, Charge, DEFAULT_URL, RateLimit, Settings, Stripe};
pub use outcome::{Failure, Intent, Status};

/// One of the four endpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Create,
    Confirm,
    Retrieve,
    Cancel,
}
