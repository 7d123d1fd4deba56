//! What is allowed and what follows from it. These modules are handed the time and know no socket, SQL or runtime.

pub mod auction;
pub mod bidding;
pub mod caller;
pub mod clock;
pub mod closing_hold;
pub mod digest;
pub mod event;
pub mod group;
pub mod history;
pub mod increment;
pub mod metadata;
pub mod order;
pub mod outage;
pub mod refusal;
pub mod retry;
pub mod sale;
pub mod settlement;
pub mod soft_close;
pub mod spelling;
pub mod staff;
pub mod terms;
pub mod void;
pub mod webhook;

#[cfg(test)]
mod tests;
