//! Moving the end, so that a late bid can always be answered.

use std::time::Duration;

use outcry_shared::wire::Timestamp;
use serde::{Deserialize, Serialize};

use super::refusal::Refusal;

/// The longest window or extension.
pub const MAX_WINDOW_SECONDS: u32 = 7 * 24 * 3600;
const MAX_CAP_SECONDS: u32 = 366 * 24 * 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SoftClose {
    /// A bid this close to the end moves it. 0 is a hard close.
    #[schema(maximum = 604800)]
    pub window_seconds: u32,
    /// The new end is this long after the bid.
    #[schema(maximum = 604800)]
    pub extend_seconds: u32,
    /// Bids never move the end further than this in all.
    #[schema(maximum = 31622400)]
    pub cap_seconds: u32,
}

impl Default for SoftClose {
    fn default() -> Self {
        Self { window_seconds: 120, extend_seconds: 120, cap_seconds: 86_400 }
    }
}

pub fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

impl SoftClose {
    pub fn check(&self) -> Result<(), Refusal> {
        let longest = self.window_seconds.max(self.extend_seconds);
        Refusal::unless(longest <= MAX_WINDOW_SECONDS, "soft_close: a window or an extension is at most 7 days")?;
        Refusal::unless(self.cap_seconds <= MAX_CAP_SECONDS, "soft_close.cap_seconds: the cap is at most 366 days")
    }

    /// The furthest that bids may move an end of `end`.
    pub fn latest_end(&self, end: Timestamp) -> Timestamp {
        end + seconds(self.cap_seconds)
    }

    /// Whether `now` is inside the window before `end`, or later.
    pub fn has_begun(&self, end: Timestamp, now: Timestamp) -> bool {
        self.window_seconds > 0 && end <= now + seconds(self.window_seconds)
    }

    /// Where a bid at `now` moves the end, if it does. Watchers are sent each extension at once, so it is rounded up
    /// to a whole second: a burst of late bids then makes one extension a second.
    pub fn extend(&self, end: Timestamp, latest_end: Timestamp, now: Timestamp) -> Option<Timestamp> {
        if !self.has_begun(end, now) {
            return None;
        }
        let wanted_ms = (now + seconds(self.extend_seconds)).unix_ms();
        let moved = Timestamp::from_unix_ms((wanted_ms + 999) / 1000 * 1000).min(latest_end);
        (moved > end).then_some(moved)
    }
}
