use outcry_shared::wire::Money;
use outcry_stripe::{Charge, Failure, Settings, Status, Stripe};

use crate::{attempt, card, create, settings, start};

#[tokio::test]
async fn an_intent_is_charged_once_even_after_its_keys_are_forgotten() {
    let (stand_in, stripe) = start().await;
    let intent = create(&stripe, 1, "pm_1").await;
    assert_eq!(create(&stripe, 1, "pm_1").await, intent);
    assert_eq!(stripe.retrieve(&intent).await.unwrap().status, Status::Unconfirmed);
    assert_eq!(stand_in.ledger().total_charges, 0);

    for _ in 0..2 {
        assert_eq!(stripe.confirm(attempt(1), &intent).await.unwrap().status, Status::Paid);
    }
    stand_in.forget_keys();
    assert_ne!(create(&stripe, 1, "pm_1").await, intent);
    assert_eq!(stripe.confirm(attempt(1), &intent).await.unwrap().status, Status::Paid);
    assert_eq!(stripe.cancel(&intent).await.unwrap().status, Status::Paid);
    assert_eq!(stand_in.ledger().charges_for("order-1"), 1);
}

#[tokio::test]
async fn a_decline_names_its_cause_and_can_be_cancelled_twice() {
    let (stand_in, stripe) = start().await;
    for (number, method, code) in [
        (1, "pm_card_chargeDeclined", "generic_decline"),
        (2, "pm_card_authenticationRequired", "authentication_required"),
    ] {
        let intent = create(&stripe, number, method).await;
        let declined = Status::Declined { code: code.into() };
        assert_eq!(stripe.confirm(attempt(number), &intent).await.unwrap().status, declined);
        assert_eq!(stripe.retrieve(&intent).await.unwrap().status, declined);
        for _ in 0..2 {
            assert_eq!(stripe.cancel(&intent).await.unwrap().status, Status::Canceled);
        }
    }
    assert_eq!((stand_in.ledger().declines, stand_in.ledger().total_charges), (2, 0));
}

#[tokio::test]
async fn refusals_are_told_apart() {
    let (_stand_in, stripe) = start().await;
    for (number, amount) in [(1, 49), (2, 100_000_000)] {
        let charge = Charge { amount: Money::new(amount).unwrap(), ..card("pm_1") };
        assert!(matches!(stripe.create(attempt(number), &charge).await, Err(Failure::AmountRefused(_))));
    }
    for (number, charge) in [(3, card("pm_missing")), (4, Charge { customer: "cus_missing", ..card("pm_1") })] {
        assert!(matches!(stripe.create(attempt(number), &charge).await, Err(Failure::PaymentMethodRefused(_))));
    }
    assert!(matches!(stripe.retrieve("pi_a/../b?c").await, Err(Failure::Rejected(_))));
}

#[tokio::test]
async fn the_ledger_shows_stripes_units_and_a_double_charge() {
    let (stand_in, stripe) = start().await;
    for number in [1, 2] {
        assert!(stand_in.ledger().charged_twice().is_empty());
        let charge = Charge { currency: "ISK".parse().unwrap(), ..card("pm_1") };
        let intent = stripe.create(attempt(number), &charge).await.unwrap();
        stripe.confirm(attempt(number), &intent.id).await.unwrap();
    }
    let ledger = stand_in.ledger();
    assert_eq!((ledger.charges[0].amount, ledger.charges[0].currency.as_str()), (1_450_000, "isk"));
    assert_eq!(ledger.charged_twice(), ["order-1"]);
}

#[tokio::test]
async fn a_pasted_address_and_key_work_and_no_error_quotes_a_key() {
    let (stand_in, _) = start().await;
    let with_key = |key: &str| Stripe::new(Settings { secret_key: key.into(), ..settings(&stand_in) });
    let pasted = Stripe::new(Settings::new(&format!(" {}/v1/", stand_in.url()), "sk_test_1\r\n")).unwrap();
    assert!(create(&pasted, 1, "pm_1").await.starts_with("pi_"));

    let refused = with_key("hunter2").unwrap().retrieve("pi_1").await.unwrap_err();
    assert!(matches!(&refused, Failure::NotExecuted(cause) if !cause.contains("hunter2")), "{refused}");
    for key in ["", "pk_hunter2", "sk_\nhunter2"] {
        assert!(!format!("{:?}", with_key(key).err().unwrap()).contains("hunter2"));
    }
}
