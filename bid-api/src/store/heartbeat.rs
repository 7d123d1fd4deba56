//! What the bid APIs tell each other about the bids that they could, and could not, take.

use std::collections::HashMap;

use outcry_shared::wire::{Id, Timestamp};

use super::{
    Changes, Connection, StoreError, closing_hold, owed_extensions,
    sql::{Fields, sql},
};
use crate::rules::{
    closing_hold::ClosingHold,
    outage::{FailedBids, LONGEST_GAP},
};

/// One bid API's report.
pub struct Beat<'a> {
    pub api: &'a Id,
    /// When it could take a bid, if it has just proved that.
    pub proved_at: Option<Timestamp>,
    /// It has answered every bid that it received before this, except on `busy_lots`.
    pub answered_to: Timestamp,
    /// Lots on which a bid or a void has been under way since these times.
    pub busy_lots: &'a [(Id, Timestamp)],
    pub failed_bids: &'a HashMap<Id, FailedBids>,
}

/// All the running bid APIs' reports together.
pub struct Fleet {
    pub last_proof: Timestamp,
    pub answered_to: Timestamp,
    pub busy_lots: Vec<(Id, Timestamp)>,
    pub hold: Option<ClosingHold>,
}

impl Changes {
    pub fn set_heartbeat(&mut self, at: Timestamp) {
        self.statements.push(sql!("UPDATE installation SET proved_at = greatest(proved_at, $1)", at));
    }
}

impl Connection {
    /// A proof moves the heartbeat, but not across an outage: that must first be made up for, as the release of a
    /// hold does too. It takes one round trip, so a process that freezes holds up no other's report.
    pub async fn beat(mut self, beat: Beat<'_>) -> Result<Fleet, StoreError> {
        let gap = LONGEST_GAP.as_secs();
        // A heartbeat in the future is left by a clock that was set back, and would hide every outage until then.
        let prove = sql!(
            "UPDATE installation SET proved_at = CASE
                 WHEN proved_at > clock_timestamp() THEN coalesce($1, proved_at)
                 WHEN held_since IS NULL AND proved_at + make_interval(secs => $2::bigint) < $1 THEN proved_at
                 ELSE greatest(proved_at, $1) END
             RETURNING *",
            beat.proved_at,
            gap
        );
        let report = sql!(
            "INSERT INTO bid_apis VALUES ($1, clock_timestamp(), $2, $3, $4) ON CONFLICT (id) DO UPDATE SET
                 seen_at = excluded.seen_at, answered_to = $2, busy_lots = $3, busy_since = $4",
            *beat.api,
            beat.answered_to
        );
        let report = report.column(beat.busy_lots, |(id, _)| id.clone()).column(beat.busy_lots, |(_, since)| *since);
        let forget = "DELETE FROM bid_apis WHERE id <> $1
            AND seen_at NOT BETWEEN clock_timestamp() - make_interval(secs => $2::bigint) AND clock_timestamp()";
        let mut flight =
            vec![sql!("BEGIN"), prove, report, sql!(forget, *beat.api, gap), sql!("SELECT * FROM bid_apis")];
        flight.extend(owed_extensions::insert_failed_bids(beat.failed_bids).into_iter().chain([sql!("COMMIT")]));

        self.in_transaction = true;
        let results = self.pipeline(&flight).await?;
        self.in_transaction = false;
        let (installation, apis) = (&results[1][0], &results[4]);
        let busy_lots = apis.iter().flat_map(|api| {
            api.field::<Vec<Id>>("busy_lots").into_iter().zip(api.field::<Vec<Timestamp>>("busy_since"))
        });
        Ok(Fleet {
            last_proof: installation.field("proved_at"),
            answered_to: apis.iter().map(|api| api.field("answered_to")).fold(beat.answered_to, Timestamp::min),
            busy_lots: busy_lots.collect(),
            hold: closing_hold::read(installation),
        })
    }
}
