//! The hold on closing: no lot closes, no flash sale sells, and no order is charged or expires.

use outcry_shared::wire::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum HoldCause {
    Admin,
    /// The database's clock leapt.
    ClockLeap,
    /// `outcry lift-versions` was run.
    Restore,
}

#[derive(Clone, Copy, Debug)]
pub struct ClosingHold {
    pub since: Timestamp,
    pub cause: HoldCause,
}
