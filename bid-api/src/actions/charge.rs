//! Charging a leased order. No row is locked during a call, and the work may be cut short after any step: only the
//! stored intent is ever confirmed, and an order ends unpaid only once Stripe reports that intent canceled.

use outcry_stripe::{Attempt, Charge, Failure, Intent, Status, Stripe};

use crate::{
    app::App,
    rules::{
        order::{NO_PROVIDER, Order, OrderStatus},
        settlement::Finding,
    },
    store::{PaymentMethod, StoreError},
};

/// Takes the order as far as it can go now. An intent that this stores is noted in `order`.
pub async fn charge(app: &App, order: &mut Order, method: Option<PaymentMethod>) -> Result<Finding, StoreError> {
    if let Some(status) = order.resolution() {
        return Ok(stop_charging(app, order, Finding::resolved(status)).await);
    }
    if order.hold_has_expired(app.clock.now()) {
        return Ok(stop_charging(app, order, Finding::not_charged(OrderStatus::Expired, "hold_expired")).await);
    }
    if order.status == OrderStatus::AwaitingPayment {
        return Ok(Finding::TryLater);
    }
    let Some(stripe) = &app.stripe else {
        return Ok(stop_charging(app, order, Finding::not_charged(OrderStatus::AwaitingPayment, NO_PROVIDER)).await);
    };
    let intent = match (order.live_intent(), method) {
        (Some(stored), method) => match stripe.retrieve(stored).await {
            // The card has been removed or replaced since the intent was made. An earlier attempt may have canceled it.
            Ok(Intent { status: Status::Unconfirmed | Status::Canceled, payment_method: Some(card), .. })
                if method.as_ref().is_none_or(|method| method.payment_method != card) =>
            {
                return Ok(stop_charging(app, order, Finding::Superseded).await);
            }
            Ok(intent) => intent,
            Err(failure) => return Ok(doubt(order, &failure)),
        },
        (None, None) => return Ok(Finding::not_charged(OrderStatus::AwaitingPayment, "no_payment_method")),
        (None, Some(PaymentMethod { customer, payment_method })) => {
            let (amount, currency) = (order.amount, order.currency);
            let charge = Charge { amount, currency, customer: &customer, payment_method: &payment_method };
            let intent = match stripe.create(attempt(order), &charge).await {
                Ok(intent) => intent,
                // Whatever became of it, an unconfirmed intent charges nobody.
                Err(failure) => return Ok(refusal(order, &failure).unwrap_or(Finding::TryLater)),
            };
            if !app.store.charges.get().await?.store_intent(order, &intent.id).await? {
                return Ok(Finding::TryLater);
            }
            order.payment_intent = Some(intent.id.clone());
            intent
        }
    };
    Ok(collect(app, stripe, order, intent).await)
}

async fn collect(app: &App, stripe: &Stripe, order: &Order, mut intent: Intent) -> Finding {
    if intent.status == Status::Unconfirmed {
        intent = match stripe.confirm(attempt(order), &intent.id).await {
            Ok(intent) => intent,
            Err(failure) => match refusal(order, &failure) {
                Some(ending) => return stop_charging(app, order, ending).await,
                None if matches!(failure, Failure::NotExecuted(_)) => return Finding::TryLater,
                None => match stripe.retrieve(&intent.id).await {
                    Ok(intent) => intent,
                    Err(_) => return Finding::Unknown,
                },
            },
        };
    }
    match intent.status {
        Status::Paid => Finding::Paid,
        Status::Unconfirmed | Status::Processing => Finding::Unknown,
        Status::Canceled => Finding::not_charged(OrderStatus::Declined, "canceled"),
        Status::Declined { code } => stop_charging(app, order, Finding::NotCharged(OrderStatus::Declined, code)).await,
    }
}

/// Gives `ending` once the order can no longer be paid through Stripe, which may turn out to be too late.
pub async fn stop_charging(app: &App, order: &Order, ending: Finding) -> Finding {
    match (order.live_intent(), &app.stripe) {
        (None, _) => ending,
        (Some(_), None) => Finding::Unknown,
        (Some(intent), Some(stripe)) => match stripe.cancel(intent).await {
            Ok(Intent { status: Status::Canceled, .. }) => ending,
            Ok(Intent { status: Status::Paid, .. }) => Finding::Paid,
            Ok(_) => Finding::Unknown,
            Err(failure) => doubt(order, &failure),
        },
    }
}

fn attempt(order: &Order) -> Attempt<'_> {
    Attempt { order: &order.id, number: order.attempt }
}

/// How the order ends if Stripe will never take this charge.
fn refusal(order: &Order, failure: &Failure) -> Option<Finding> {
    note(order, failure);
    match failure {
        Failure::AmountRefused(_) => Some(Finding::not_charged(OrderStatus::AwaitingPayment, "amount_refused")),
        Failure::Rejected(_) => Some(Finding::not_charged(OrderStatus::AwaitingPayment, "provider_rejected")),
        Failure::PaymentMethodRefused(_) => Some(Finding::not_charged(OrderStatus::Declined, "payment_method_refused")),
        Failure::NotExecuted(_) | Failure::Unknown(_) => None,
    }
}

/// What a failure to learn about a stored intent means.
fn doubt(order: &Order, failure: &Failure) -> Finding {
    note(order, failure);
    if matches!(failure, Failure::NotExecuted(_)) { Finding::TryLater } else { Finding::Unknown }
}

fn note(order: &Order, failure: &Failure) {
    tracing::warn!(order = %order.id, attempt = order.attempt, %failure, "a call to Stripe failed");
    metrics::counter!("outcry_stripe_failures_total").increment(1);
}
