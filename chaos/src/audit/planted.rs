//! Proof that the auditor can fail: faults are planted in copies of a round's own evidence, one at a time.

use super::{
    Kind, audit,
    evidence::{Evidence, Extension, Order, Purchase, SentBid, StallKind},
};

/// `None` if the round left nothing to plant it in, such as a declined order.
type Plant = fn(&mut Evidence) -> Option<()>;

const PLANTS: [(&str, Kind, Plant); 40] = [
    ("an acknowledged bid is lost", Kind::BidLost, |e| e.books.bids.pop().map(drop)),
    ("a bid is stored twice", Kind::BidDoubled, |e| repeat_last(&mut e.books.bids)),
    ("a refused bid is stored", Kind::BidNotAcknowledged, |e| set(&mut accepted(e)?.answer, Err("bid_too_low".into()))),
    ("a bid is taken at the very end", Kind::BidLate, |e| {
        let first =
            e.books.bids.iter().find(|bid| e.books.outage_extensions.iter().all(|o| o.auction != bid.auction))?;
        set(&mut e.clients.lots.get_mut(&first.auction)?.ends_at, first.at)
    }),
    ("a bid is backdated", Kind::BidLate, |e| add(&mut accepted(e)?.sent_at, 3_600_000)),
    ("a bid under the minimum is taken", Kind::BidAgainstTheRules, |e| set(&mut e.books.bids.last_mut()?.amount, 1)),
    ("a bidder is told the wrong price", Kind::WrongAnswer, |e| add(&mut accepted(e)?.answer.as_mut().ok()?.1, 1)),
    ("a high bid is called too low", Kind::WrongAnswer, |e| {
        add(&mut e.clients.bids.iter_mut().find(|bid| bid.answer == Err("bid_too_low".into()))?.amount, 1 << 40)
    }),
    ("a hard close is extended", Kind::WrongExtension, |e| {
        let (id, lot) = e.clients.lots.iter().find(|(_, lot)| lot.window_ms == 0)?;
        let extension = Extension { auction: id.clone(), version: 1, ends_at: lot.ends_at + 1, at: lot.ends_at };
        e.books.outage_extensions.push(extension);
        Some(())
    }),
    ("an outage sells a lot", Kind::WrongExtension, |e| {
        let (id, lot) = e.clients.lots.iter_mut().find(|(_, lot)| lot.window_ms > 0)?;
        let end = e.books.auctions.get(id)?.ends_at;
        e.outages.push(end - 20_000..end + 20_000);
        set(&mut lot.cap_ms, 3_600_000)
    }),
    ("a full disk sells a lot over a failed bid", Kind::SoldOverFailedBid, |e| sell_in(e, StallKind::FullDisk)),
    ("a lack of connections sells a lot over a failed bid", Kind::SoldOverFailedBid, |e| {
        sell_in(e, StallKind::NoConnections)
    }),
    ("a locked table sells a lot over a failed bid", Kind::SoldOverFailedBid, |e| sell_in(e, StallKind::LockedTable)),
    ("a clock leap sells a lot over a failed bid", Kind::SoldOverFailedBid, |e| sell_in(e, StallKind::ClockLeap)),
    ("a crash loop sells a lot over a failed bid", Kind::SoldOverFailedBid, |e| sell_in(e, StallKind::CrashLoop)),
    ("a clock leap holds nothing", Kind::WrongHold, |e| e.books.holds.drain(..).next().map(drop)),
    ("closing is held with no leap", Kind::WrongHold, |e| e.leaps.pop().map(drop)),
    ("a clock leap closes a lot early", Kind::ClosedEarly, |e| {
        let leap = e.leaps.first()?;
        let later = e.books.auctions.values().find(|auction| auction.ends_at > leap.during.start)?;
        set(e.books.closed_at.get_mut(&later.id)?, leap.during.start + leap.by_ms)
    }),
    ("a clock leap puts off a charge", Kind::WorkPutOff, |e| set(&mut e.books.put_off, vec!["an order".into()])),
    ("a stall has no effect", Kind::StallDidNotBite, |e| set(&mut e.stalls.first_mut()?.bites, 0)),
    ("a purchase is taken after the end", Kind::WrongOrders, |e| add(&mut bought(e)?.sent_at, 3_600_000)),
    ("the first buyer is told sold out", Kind::WrongAnswer, |e| {
        let first = bought(e)?;
        (first.answer, first.answered_at) = (Err("sold_out".into()), 0);
        Some(())
    }),
    ("an auction ends at the wrong price", Kind::WrongOutcome, |e| {
        add(&mut e.books.auctions.values_mut().next()?.price, 1)
    }),
    ("an auction ends early", Kind::WrongOutcome, |e| add(&mut e.books.auctions.values_mut().next()?.ends_at, -1)),
    ("an auction never closes", Kind::WrongOutcome, |e| {
        set(&mut e.books.auctions.values_mut().next()?.status, "closing".into())
    }),
    ("the wrong buyer wins", Kind::WrongOrders, |e| set(&mut order_of(e, "lot")?.buyer, "someone else".into())),
    ("an auction has two orders", Kind::WrongOrders, |e| {
        let second = Order { id: "second".into(), ..order_of(e, "lot")?.clone() };
        e.books.orders.push(second);
        Some(())
    }),
    ("an acknowledged purchase is lost", Kind::WrongOrders, |e| set(&mut order_of(e, "sale")?.item, "nothing".into())),
    ("an order stays pending", Kind::OrderUnsettled, |e| {
        set(&mut e.books.orders.first_mut()?.status, "pending".into())
    }),
    ("an order is charged twice", Kind::WrongCharges, |e| repeat_last(&mut e.books.charges)),
    ("an order is confirmed unpaid", Kind::WrongCharges, |e| e.books.charges.pop().map(drop)),
    ("a paid order is declined", Kind::WrongCharges, |e| {
        set(&mut e.books.orders.iter_mut().find(|order| order.status == "confirmed")?.status, "declined".into())
    }),
    ("a unit is stranded", Kind::StockUnbalanced, |e| add(&mut e.books.sales.values_mut().next()?.1.available, -1)),
    ("Redis has a unit too many", Kind::StockUnbalanced, |e| {
        let (_, stock) = e.books.sales.values_mut().next()?;
        set(&mut stock.redis_stock, Some(stock.available + 1))
    }),
    ("a bid's webhook is lost", Kind::WebhookMissing, |e| lose_webhook(e, "bid.placed")),
    ("a close's webhook is lost", Kind::WebhookMissing, |e| lose_webhook(e, "auction.closed")),
    ("a version falls", Kind::VersionFell, |e| {
        let moves = e.clients.moves_seen.values_mut().next()?;
        let (before, after) = moves.pop_last()?;
        moves.insert((after, before)).then_some(())
    }),
    ("a watcher sees a price that never was", Kind::WrongPriceShown, |e| {
        e.clients.prices_seen.values_mut().next()?.insert((1, 1)).then_some(())
    }),
    ("a watcher misses the last version", Kind::WatcherBehind, |e| {
        let version = e.clients.screens.values_mut().next()?.values_mut().next()?;
        set(version, version.checked_sub(1)?)
    }),
    ("a version is lost after it was shown", Kind::WatcherBehind, |e| {
        let watched = e.clients.screens.values().flatten().find(|(id, _)| id.starts_with("lot"))?.0;
        set(&mut e.books.auctions.get_mut(watched)?.version, 1)
    }),
];

/// Each planted fault, and whether the auditor caught it: `None` if it could not be planted.
pub fn trials(evidence: &Evidence) -> Vec<(&'static str, Option<bool>)> {
    let before = audit(evidence);
    let trial = |(name, kind, plant): (_, Kind, Plant)| {
        let mut copy = evidence.clone();
        (name, plant(&mut copy).map(|()| audit(&copy).count(kind) > before.count(kind)))
    };
    PLANTS.into_iter().map(trial).collect()
}

fn set<T>(place: &mut T, value: T) -> Option<()> {
    *place = value;
    Some(())
}

fn add(place: &mut i64, amount: i64) -> Option<()> {
    set(place, *place + amount)
}

fn repeat_last<T: Clone>(rows: &mut Vec<T>) -> Option<()> {
    rows.push(rows.last()?.clone());
    Some(())
}

fn accepted(evidence: &mut Evidence) -> Option<&mut SentBid> {
    evidence.clients.bids.iter_mut().find(|bid| bid.answer.is_ok())
}

fn bought(evidence: &mut Evidence) -> Option<&mut Purchase> {
    evidence.clients.purchases.iter_mut().find(|purchase| purchase.answer.is_ok())
}

fn order_of<'a>(evidence: &'a mut Evidence, prefix: &str) -> Option<&'a mut Order> {
    evidence.books.orders.iter_mut().find(|order| order.item.starts_with(prefix))
}

/// Leaves the stall's duel as a fleet that ignored the stall would have: never extended, and sold to its first bidder.
/// No failure is made up, so this is caught only if the rival's bids really failed in the soft close.
fn sell_in(Evidence { books, stalls, .. }: &mut Evidence, kind: StallKind) -> Option<()> {
    let stall = stalls.iter().rfind(|stall| stall.kind == kind)?;
    books.bids.retain(|bid| bid.auction != stall.duel || bid.at < stall.during.start);
    books.outage_extensions.retain(|extension| extension.auction != stall.duel);
    Some(())
}

fn lose_webhook(evidence: &mut Evidence, kind: &str) -> Option<()> {
    let webhook = evidence.clients.webhooks.iter().find(|webhook| webhook.0 == kind)?.clone();
    evidence.clients.webhooks.remove(&webhook).then_some(())
}
