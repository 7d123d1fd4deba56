//! All the SQL. Reads are methods of a [`Connection`]; writes are gathered in [`Changes`] and committed together.

mod address;
mod auctions;
mod audit;
mod bid_log;
mod bidders;
mod bids;
mod buyers;
mod changes;
mod closing;
mod closing_hold;
mod connection;
mod error;
mod group_lots;
mod groups;
mod heartbeat;
mod keys;
mod lists;
mod migrate;
mod news;
mod order_lists;
mod orders;
mod outbox;
mod owed_extensions;
mod page;
mod pool;
mod restore;
mod sales;
mod sql;
mod tls;
mod unreadable;
mod upkeep;
mod webhooks;

use std::sync::Arc;

pub use address::DatabaseOptions;
pub use audit::AuditFilter;
pub use bids::BidBatch;
pub use buyers::{Block, PaymentMethod};
pub use changes::Changes;
pub use closing::{Due, DueRows};
pub use connection::{Connection, Lock, Transaction};
pub use error::StoreError;
pub use group_lots::MAX_GROUP_LOTS;
pub use heartbeat::{Beat, Fleet};
pub use lists::Filter;
pub use news::{Mailbox, News};
pub use order_lists::{OrderFilter, Party};
pub use orders::{LEASE, Queue};
pub use outbox::Stale;
pub use page::{Direction, Page, Paging, Pair};
pub use pool::Pool;
pub use webhooks::{Attempted, Delivery};

/// With two, Postgres works on one batch while this process prepares another.
pub const BID_WRITERS: usize = 2;

/// Each kind of work has its own connections, so that none can starve another.
pub struct Store {
    /// The writers that commit batches of bids.
    pub bids: Pool,
    /// Bids that wait for a lot which someone else has locked.
    pub contended_bids: Pool,
    pub reads: Pool,
    pub purchases: Pool,
    /// What sellers and staff change.
    pub writes: Pool,
    /// Reports what the probe found.
    pub heartbeat: Pool,
    /// Opening, extending and closing.
    pub closer: Pool,
    /// The relay, pruning and checks.
    pub upkeep: Pool,
    pub charges: Pool,
    pub webhooks: Pool,
    /// What this process has committed and not yet published.
    pub mailbox: Arc<Mailbox>,
}

impl Store {
    /// Connections are opened when first needed.
    pub fn new(options: &DatabaseOptions) -> anyhow::Result<Self> {
        let address = options.address()?;
        let mailbox = Arc::new(Mailbox::default());
        let pool = |name, size| Pool::new(name, size, &address, mailbox.clone());
        Ok(Self {
            bids: pool("bids", BID_WRITERS)?,
            contended_bids: pool("contended_bids", 3)?,
            reads: pool("reads", options.read_connections.into())?,
            purchases: pool("purchases", 3)?,
            writes: pool("writes", 3)?,
            heartbeat: pool("heartbeat", 1)?,
            closer: pool("closer", 2)?,
            upkeep: pool("upkeep", 2)?,
            charges: pool("charges", 3)?,
            webhooks: pool("webhooks", 2)?,
            mailbox,
        })
    }
}
