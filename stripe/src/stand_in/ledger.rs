//! What was really charged, whatever the callers were told.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

/// Charges that the ledger lists, and intents and keys that the stand-in remembers.
pub(super) const MAX_REMEMBERED: usize = 250_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// Oldest first.
    pub charges: VecDeque<LedgerEntry>,
    pub total_charges: u64,
    /// Old charges that are no longer listed. An audit is whole only while this is 0.
    pub dropped: u64,
    pub declines: u64,
    pub calls: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LedgerEntry {
    pub intent: String,
    pub order: String,
    /// In Stripe's units.
    pub amount: i64,
    /// In lower case, as Stripe writes it.
    pub currency: String,
}

impl Ledger {
    pub fn charges_for(&self, order: &str) -> usize {
        self.charges.iter().filter(|charge| charge.order == order).count()
    }

    /// The orders with more than one charge.
    pub fn charged_twice(&self) -> Vec<String> {
        let mut counts = BTreeMap::new();
        for charge in &self.charges {
            *counts.entry(&charge.order).or_insert(0) += 1;
        }
        counts.into_iter().filter(|(_, count)| *count > 1).map(|(order, _)| order.clone()).collect()
    }

    pub(super) fn record(&mut self, charge: LedgerEntry) {
        self.total_charges += 1;
        self.charges.push_back(charge);
        if self.charges.len() > MAX_REMEMBERED {
            self.charges.pop_front();
            self.dropped += 1;
        }
    }
}
