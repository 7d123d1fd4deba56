//! Publishes every state that Redis should hold.

use outcry_shared::{
    service::redis::Session,
    wire::{AuctionStatus, SaleStatus, Timestamp},
};

use crate::{
    outbound::publish::{KEEP_FINISHED_FOR, publish},
    store::{Filter, News, Paging, Pair, Pool},
};

const ITEMS_A_PAGE: usize = 500;

/// Unfinished items come first, soonest end first, and then those whose keys would not have expired yet.
pub async fn republish(pool: &Pool, session: &Session, now: Timestamp) -> anyhow::Result<()> {
    use AuctionStatus::{Cancelled, Closing, NoBids, Open, ReserveNotMet, Scheduled, Sold};
    let recently = Some(Pair(now.unix_ms().cast_unsigned().saturating_sub(KEEP_FINISHED_FOR.as_millis() as u64), 0));
    for (statuses, after) in [
        (Statuses::Sales(vec![SaleStatus::Scheduled, SaleStatus::Open]), None),
        (Statuses::Auctions(vec![Scheduled, Open, Closing]), None),
        (Statuses::Sales(vec![SaleStatus::Ended, SaleStatus::Cancelled]), recently),
        (Statuses::Auctions(vec![Sold, ReserveNotMet, NoBids, Cancelled]), recently),
    ] {
        let mut paging = Paging { after, limit: ITEMS_A_PAGE };
        loop {
            let news;
            (news, paging.after) = statuses.page(pool, paging).await?;
            publish(session, &news).await?;
            if paging.after.is_none() {
                break;
            }
        }
    }
    Ok(())
}

enum Statuses {
    Auctions(Vec<AuctionStatus>),
    Sales(Vec<SaleStatus>),
}

impl Statuses {
    async fn page(&self, pool: &Pool, paging: Paging<Pair>) -> anyhow::Result<(News, Option<Pair>)> {
        let connection = pool.get().await?;
        Ok(match self {
            Self::Auctions(statuses) => {
                let (page, _) = connection.list_auctions(&Filter::by_status(statuses.clone()), paging).await?;
                let auctions = page.items.iter().map(|auction| (auction.id.clone(), auction.state())).collect();
                (News { auctions, ..News::default() }, page.next)
            }
            Self::Sales(statuses) => {
                let (page, _) = connection.list_sales(&Filter::by_status(statuses.clone()), paging).await?;
                let sales = page.items.iter().map(|sale| (sale.id.clone(), sale.state())).collect();
                (News { sales, ..News::default() }, page.next)
            }
        })
    }
}
