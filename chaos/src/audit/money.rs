//! Only confirmed orders are charged, once each, and every unit of a flash sale is accounted for.

use super::{
    Findings, Groups, Kind,
    evidence::{Evidence, Leap, Order, Purchase, Sale},
};

pub(super) fn check_charges(Evidence { books, .. }: &Evidence, findings: &mut Findings) {
    let mut charges = Groups::of(&books.charges, |(order, _)| order);
    for order in &books.orders {
        let confirmed = order.status == "confirmed";
        findings.require(confirmed || order.is_unpaid_for_good(), Kind::OrderUnsettled, || format!("{order:?}"));
        let found: Vec<_> = charges.0.remove(&order.id).into_iter().flatten().map(|(_, amount)| *amount).collect();
        let due = Vec::from_iter(confirmed.then_some(order.amount));
        findings.require(found == due, Kind::WrongCharges, || format!("{order:?} was charged {found:?}"));
    }
    findings.require(charges.0.is_empty(), Kind::WrongCharges, || format!("charges with no order: {:?}", charges.0));
}

pub(super) fn check_sales(Evidence { clients, books, leaps, .. }: &Evidence, findings: &mut Findings) {
    let orders = Groups::of(&books.orders, |order| &order.item);
    let purchases = Groups::of(&clients.purchases, |purchase| &purchase.sale);
    for (id, sale) in &clients.sales {
        let (orders, purchases) = (orders.get(&id), purchases.get(&id));
        for purchase in purchases {
            match &purchase.answer {
                Ok(order_id) => {
                    let due = (order_id, &purchase.buyer, purchase.quantity, purchase.quantity * sale.price);
                    let stored =
                        orders.iter().any(|order| (&order.id, &order.buyer, order.quantity, order.amount) == due);
                    findings.require(stored, Kind::WrongOrders, || format!("no order matches {purchase:?}"));
                    findings
                        .require(purchase.sent_at < sale.ends_at, Kind::WrongOrders, || format!("late: {purchase:?}"));
                }
                Err(code) => {
                    let fair = is_fair(code, purchase, sale, purchases, leaps);
                    findings.require(fair, Kind::WrongAnswer, || format!("{purchase:?}"));
                }
            }
        }
        for order in orders {
            let told = purchases.iter().filter(|purchase| purchase.answer.as_ref() == Ok(&order.id)).count();
            findings.require(told == 1, Kind::WrongOrders, || format!("{told} purchases were answered with {order:?}"));
        }

        for (buyer, own) in Groups::of(orders.iter().copied(), |order| &order.buyer).0 {
            let taken = units(&own);
            findings.require(taken <= sale.per_buyer, Kind::StockUnbalanced, || format!("{buyer} has {taken} of {id}"));
        }
        let left = sale.stock - units(orders);
        let stock = books.sales.get(id).map(|(_, stock)| stock);
        let agrees = stock.is_some_and(|stock| stock.available == left && stock.redis_stock == Some(left));
        findings.require(left >= 0 && agrees, Kind::StockUnbalanced, || format!("{id} has {stock:?}, not {left}"));
    }
}

/// Any purchase that had been sent may have held its units for a time, even one that was refused in the end.
fn is_fair(code: &str, refused: &Purchase, sale: &Sale, all: &[&Purchase], leaps: &[Leap]) -> bool {
    let sent = all.iter().filter(|purchase| purchase.sent_at <= refused.answered_at);
    match code {
        "sale_not_live" => {
            refused.answered_at >= sale.ends_at
                || leaps
                    .iter()
                    .any(|leap| refused.answered_at >= leap.during.start && refused.sent_at <= leap.released_at)
        }
        "sold_out" => sent.map(|purchase| purchase.quantity).sum::<i64>() > sale.stock,
        "buyer_limit" => {
            sent.filter(|it| it.buyer == refused.buyer).map(|it| it.quantity).sum::<i64>() > sale.per_buyer
        }
        _ => false,
    }
}

/// Sold or held.
fn units(orders: &[&Order]) -> i64 {
    orders.iter().filter(|order| !order.is_unpaid_for_good()).map(|order| order.quantity).sum()
}
