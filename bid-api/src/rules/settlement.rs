//! What a finding about its payment does to an order.

use std::time::Duration;

use outcry_shared::wire::Timestamp;

use super::{
    order::{Order, OrderStatus},
    refusal::Refusal,
};

const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// An order that has been put off this often says so, and is listed for a person if it has an intent.
const PATIENT_ATTEMPTS: u32 = 5;

/// The reasons that an order shows while an admin's word waits for Stripe to cancel its charge.
const RESOLVING: [(OrderStatus, &str); 2] =
    [(OrderStatus::Confirmed, "resolving_as_confirmed"), (OrderStatus::Cancelled, "resolving_as_cancelled")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// The provider says so.
    Paid,
    /// The order has no intent that can still be paid, and takes this status for this reason.
    NotCharged(OrderStatus, String),
    /// Its intent is canceled, and it is to be charged again with a new one.
    Superseded,
    /// Its intent may have been paid.
    Unknown,
    /// Nothing happened.
    TryLater,
}

impl Finding {
    pub fn not_charged(status: OrderStatus, reason: &str) -> Self {
        Self::NotCharged(status, reason.to_owned())
    }

    pub fn resolved(status: OrderStatus) -> Self {
        Self::not_charged(status, "resolved_by_admin")
    }
}

impl Order {
    fn is_being_charged(&self) -> bool {
        matches!(self.status, OrderStatus::Pending | OrderStatus::NeedsReconciliation)
    }

    /// The intent that the provider has not yet reported paid or canceled.
    pub fn live_intent(&self) -> Option<&str> {
        self.payment_intent.as_deref().filter(|_| self.is_being_charged())
    }

    /// Takes the order from any worker, and ends it unless it has a live intent. If it has, the admin's word stays on
    /// it, so that no later worker charges or releases it.
    pub fn resolve(&mut self, status: OrderStatus, now: Timestamp, lease: Duration) -> Result<(), Refusal> {
        if self.status == status {
            return Ok(());
        }
        self.require_open()?;
        self.attempt += 1;
        if self.live_intent().is_some() {
            self.due_at = self.due_at.map(|due| due.max(now + lease));
            self.reason = RESOLVING.iter().find(|(ending, _)| *ending == status).map(|(_, it)| (*it).to_owned());
        } else {
            self.conclude(&self.clone(), Finding::resolved(status), now);
        }
        Ok(())
    }

    /// How an admin has said that the order is to end.
    pub fn resolution(&self) -> Option<OrderStatus> {
        RESOLVING.iter().find(|(_, reason)| self.reason.as_deref() == Some(reason)).map(|(status, _)| *status)
    }

    pub fn hold_has_expired(&self, now: Timestamp) -> bool {
        self.hold_until.is_some_and(|until| until <= now)
    }

    /// A declined auction order may still be paid. A flash sale's cannot: its units are back on sale.
    pub fn require_open(&self) -> Result<(), Refusal> {
        match self.status {
            OrderStatus::Confirmed => Err(Refusal::OrderSettled("the order is already paid")),
            OrderStatus::Declined if self.auction.is_some() => Ok(()),
            status if status.is_released() => Err(Refusal::OrderSettled("the order has ended unpaid")),
            _ => Ok(()),
        }
    }

    /// Applies what the holder of `leased` found. A payment counts whoever found it; anything else counts only if
    /// nobody has taken the order over since.
    pub fn conclude(&mut self, leased: &Order, finding: Finding, now: Timestamp) {
        let holds_lease = self.attempt == leased.attempt;
        let same_intent = self.payment_intent == leased.payment_intent;
        if self.require_open().is_err() || !same_intent || !(holds_lease || finding == Finding::Paid) {
            return;
        }
        let is_overdue = self.is_being_charged() && self.attempt >= PATIENT_ATTEMPTS;
        let (status, reason) = match finding {
            Finding::Paid => (OrderStatus::Confirmed, None),
            Finding::NotCharged(status, reason) => (status, Some(reason)),
            Finding::Superseded => {
                self.payment_intent = None;
                (OrderStatus::Pending, None)
            }
            Finding::TryLater if !is_overdue => (self.status, self.reason.clone()),
            Finding::TryLater if self.payment_intent.is_none() => (self.status, Some("provider_unavailable".into())),
            _ if self.resolution().is_some() => (OrderStatus::NeedsReconciliation, self.reason.clone()),
            Finding::TryLater | Finding::Unknown => (OrderStatus::NeedsReconciliation, Some("outcome_unknown".into())),
        };
        self.set_status(status, reason);
        let pause = Duration::from_secs(1 << self.attempt.saturating_sub(1).min(16)).min(LONGEST_PAUSE);
        self.due_at = match status {
            OrderStatus::AwaitingPayment => self.hold_until,
            _ if status.is_settled() => None,
            _ => Some(self.hold_until.filter(|&until| until > now).unwrap_or(Timestamp::MAX).min(now + pause)),
        };
    }

    /// Has the order charged again, or asked about again, at once.
    pub fn retry(&mut self, now: Timestamp) -> Result<(), Refusal> {
        self.require_open()?;
        if !self.is_being_charged() {
            // The provider reported it canceled before the order left `pending`.
            self.payment_intent = None;
            self.set_status(OrderStatus::Pending, None);
        }
        self.attempt += 1;
        self.due_at = Some(now);
        Ok(())
    }

    fn set_status(&mut self, status: OrderStatus, reason: Option<String>) {
        self.version += u64::from(status != self.status);
        (self.status, self.reason) = (status, reason);
    }
}
