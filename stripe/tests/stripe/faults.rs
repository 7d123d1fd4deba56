use std::time::Duration;

use outcry_stripe::{
    Call, Failure, RateLimit, Settings, Status, Stripe,
    stand_in::{Fault, SECRET_KEY, Step},
};

use crate::{attempt, card, create, settings, start};

#[tokio::test]
async fn a_500_is_unknown_and_replayed_and_the_intent_tells_the_truth() {
    let (stand_in, stripe) = start().await;
    for (number, fault, truth) in [(1, Fault::ErrorBefore, Status::Unconfirmed), (2, Fault::ErrorAfter, Status::Paid)] {
        let intent = create(&stripe, number, "pm_1").await;
        stand_in.fail_next(Call::Confirm, fault);
        for _ in 0..2 {
            assert!(matches!(stripe.confirm(attempt(number), &intent).await, Err(Failure::Unknown(_))));
        }
        assert_eq!(stripe.retrieve(&intent).await.unwrap().status, truth);
    }
    assert_eq!(stand_in.ledger().total_charges, 1);
}

#[tokio::test]
async fn a_429_is_not_executed_and_not_stored() {
    let (stand_in, stripe) = start().await;
    let intent = create(&stripe, 1, "pm_1").await;
    stand_in.fail_next(Call::Confirm, Fault::RateLimited);
    assert!(matches!(stripe.confirm(attempt(1), &intent).await, Err(Failure::NotExecuted(_))));
    assert_eq!(stand_in.ledger().total_charges, 0);
    assert_eq!(stripe.confirm(attempt(1), &intent).await.unwrap().status, Status::Paid);
}

#[tokio::test]
async fn a_spent_key_does_not_block_creation() {
    let (stand_in, stripe) = start().await;
    stand_in.fail_next(Call::Create, Fault::ErrorBefore);
    assert!(matches!(stripe.create(attempt(1), &card("pm_1")).await, Err(Failure::Unknown(_))));
    assert_eq!(stripe.create(attempt(1), &card("pm_1")).await.unwrap().status, Status::Unconfirmed);
    assert_ne!(create(&stripe, 2, "pm_old").await, create(&stripe, 2, "pm_new").await);
}

#[tokio::test]
async fn a_charge_that_never_answers_is_unknown_and_paid() {
    let (stand_in, stripe) = start().await;
    let impatient = Stripe::new(Settings { deadline: Duration::from_secs(3), ..settings(&stand_in) }).unwrap();
    let intent = create(&stripe, 1, "pm_silent").await;
    assert!(matches!(impatient.confirm(attempt(1), &intent).await, Err(Failure::Unknown(_))));
    assert_eq!(stripe.retrieve(&intent).await.unwrap().status, Status::Paid);
}

#[tokio::test]
async fn a_call_outlives_its_caller_and_its_twin_is_unknown() {
    let (stand_in, stripe) = start().await;
    let intent = create(&stripe, 1, "pm_1").await;
    let (before, after) = (stand_in.hold(Call::Confirm, Step::Before), stand_in.hold(Call::Confirm, Step::After));
    tokio::select! {
        answer = stripe.confirm(attempt(1), &intent) => panic!("a held call answered {answer:?}"),
        () = before.reached() => {}
    }
    assert!(matches!(stripe.confirm(attempt(1), &intent).await, Err(Failure::Unknown(_))));
    assert_eq!(stand_in.ledger().total_charges, 0);
    before.release();
    after.reached().await;
    assert_eq!(stand_in.ledger().total_charges, 1);
}

#[tokio::test]
async fn a_cancellation_beats_a_late_confirmation() {
    let (stand_in, stripe) = start().await;
    let intent = create(&stripe, 1, "pm_1").await;
    let hold = stand_in.hold(Call::Confirm, Step::Before);
    let (confirmed, ()) = tokio::join!(stripe.confirm(attempt(1), &intent), async {
        hold.reached().await;
        assert_eq!(stripe.cancel(&intent).await.unwrap().status, Status::Canceled);
        hold.release();
    });
    assert_eq!(confirmed.unwrap().status, Status::Canceled);
    assert_eq!(stand_in.ledger().total_charges, 0);
}

#[tokio::test]
async fn a_refused_connection_is_not_executed() {
    let not_listening = tokio::net::TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", not_listening.local_addr().unwrap());
    let stripe = Stripe::new(Settings::new(&url, SECRET_KEY)).unwrap();
    assert!(matches!(stripe.confirm(attempt(1), "pi_1").await, Err(Failure::NotExecuted(_))));
}

#[tokio::test]
async fn calls_past_the_rate_limits_queue_never_leave() {
    let (stand_in, _) = start().await;
    let limit = Some(RateLimit { total_per_second: 100, endpoint_per_second: 1 });
    let stripe = Stripe::new(Settings { limit, deadline: Duration::from_secs(3), ..settings(&stand_in) }).unwrap();
    let calls = tokio::task::JoinSet::from_iter((0..50).map(|_| {
        let stripe = stripe.clone();
        async move { stripe.retrieve("pi_1").await }
    }));
    let refused = calls.join_all().await.iter().filter(|call| matches!(call, Err(Failure::NotExecuted(_)))).count();
    assert!((30..50).contains(&refused), "{refused}");
    assert_eq!(stand_in.ledger().calls, 50 - refused as u64);
}
