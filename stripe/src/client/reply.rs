//! Reads Stripe's answers: <https://docs.stripe.com/error-low-level>.

use serde::Deserialize;

use crate::{Failure, Intent, Status};

/// Stripe asks that these be shown as a generic decline: <https://docs.stripe.com/declines/codes>.
const NOT_FOR_THE_BUYER: [&str; 4] = ["fraudulent", "lost_card", "merchant_blacklist", "stolen_card"];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Reply {
    Intent(Intent),
    /// The intent's status does not allow the call, or the card failed, and the answer left the intent out.
    LookAgain,
    /// The idempotency key is bound to other parameters or to a stored 500, and will stay so.
    KeySpent(String),
    Failed(Failure),
}

#[derive(Deserialize)]
struct IntentBody {
    id: String,
    status: String,
    payment_method: Option<String>,
    last_payment_error: Option<ErrorCodes>,
}

#[derive(Default, Deserialize)]
struct ErrorCodes {
    code: Option<String>,
    decline_code: Option<String>,
}

#[derive(Deserialize)]
struct ErrorBody {
    error: ErrorFields,
}

#[derive(Deserialize)]
struct ErrorFields {
    r#type: String,
    code: Option<String>,
    param: Option<String>,
    message: Option<String>,
    payment_intent: Option<IntentBody>,
}

impl From<IntentBody> for Intent {
    fn from(body: IntentBody) -> Self {
        let status = match body.status.as_str() {
            "requires_confirmation" => Status::Unconfirmed,
            "succeeded" => Status::Paid,
            "canceled" => Status::Canceled,
            "requires_action" => Status::Declined { code: "authentication_required".to_owned() },
            // Intents are created with a payment method, which Stripe takes off when it fails.
            "requires_payment_method" => {
                let ErrorCodes { code, decline_code } = body.last_payment_error.unwrap_or_default();
                let code = decline_code.or(code).unwrap_or(body.status);
                let is_secret = NOT_FOR_THE_BUYER.contains(&code.as_str());
                Status::Declined { code: if is_secret { "generic_decline".to_owned() } else { code } }
            }
            _ => Status::Processing,
        };
        Self { id: body.id, status, payment_method: body.payment_method }
    }
}

pub(super) fn read(status: u16, replayed: bool, body: &[u8]) -> Reply {
    let error = serde_json::from_slice::<ErrorBody>(body).map(|body| body.error);
    match (status, error) {
        (200, _) => match serde_json::from_slice::<IntentBody>(body) {
            Ok(intent) => Reply::Intent(intent.into()),
            Err(_) => Reply::Failed(Failure::Unknown("the answer is not a PaymentIntent".to_owned())),
        },
        // Stripe's message quotes a part of the key.
        (401 | 403, _) => Reply::Failed(Failure::NotExecuted(format!("{status}: the secret key was refused"))),
        (429, _) => Reply::Failed(Failure::NotExecuted("429: rate limited".to_owned())),
        (500.., _) if replayed => Reply::KeySpent(format!("{status}, stored under the idempotency key")),
        (400 | 402 | 404, Ok(error)) => read_refusal(error),
        // A 409 means that a twin of this call is running. An answer not in Stripe's shape is some proxy's.
        _ => Reply::Failed(Failure::Unknown(format!("HTTP status {status}"))),
    }
}

fn read_refusal(error: ErrorFields) -> Reply {
    let code = error.code.unwrap_or_else(|| error.r#type.clone());
    let cause = format!("{code}: {:.300}", error.message.unwrap_or_default().replace(char::is_control, " "));
    let param = error.param.unwrap_or_default();
    if error.r#type == "idempotency_error" {
        Reply::KeySpent(cause)
    } else if error.r#type == "card_error" || code == "payment_intent_unexpected_state" {
        error.payment_intent.map_or(Reply::LookAgain, |intent| Reply::Intent(intent.into()))
    } else if code.starts_with("amount_too_") || param == "amount" || param == "currency" {
        Reply::Failed(Failure::AmountRefused(cause))
    } else if code.starts_with("payment_method_") || param == "customer" || param.starts_with("payment_method") {
        Reply::Failed(Failure::PaymentMethodRefused(cause))
    } else {
        Reply::Failed(Failure::Rejected(cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_is_not_stripes_own_word_is_unknown() {
        for (status, body) in [(200, "<html>"), (200, "{}"), (302, ""), (400, "<html>"), (408, ""), (502, "")] {
            assert!(matches!(read(status, false, body.as_bytes()), Reply::Failed(Failure::Unknown(_))), "{status}");
        }
    }

    #[test]
    fn a_status_that_is_neither_paid_nor_unpaid_is_asked_about_again() {
        for status in ["processing", "requires_capture", "a_future_status"] {
            let reply = read(200, false, format!(r#"{{"id":"pi_1","status":"{status}"}}"#).as_bytes());
            assert!(matches!(reply, Reply::Intent(Intent { status: Status::Processing, .. })), "{status}");
        }
    }

    #[test]
    fn a_thief_is_not_told_that_the_card_is_known_to_be_stolen() {
        for (code, shown) in [("stolen_card", "generic_decline"), ("expired_card", "expired_card")] {
            let error = format!(r#""last_payment_error":{{"code":"card_declined","decline_code":"{code}"}}"#);
            let body = format!(r#"{{"id":"pi_1","status":"requires_payment_method",{error}}}"#);
            let Reply::Intent(intent) = read(200, false, body.as_bytes()) else { panic!("no intent") };
            assert_eq!(intent.status, Status::Declined { code: shown.to_owned() });
        }
    }

    #[test]
    fn a_card_error_without_its_intent_is_looked_up() {
        assert_eq!(read(402, false, br#"{"error":{"type":"card_error"}}"#), Reply::LookAgain);
    }
}
