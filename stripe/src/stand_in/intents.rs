//! The life of an intent, for cards that are captured at once.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use outcry_shared::wire::Id;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    answer::Answer,
    ledger::{Ledger, LedgerEntry, MAX_REMEMBERED},
    recent::Recent,
};

pub(super) type Form = BTreeMap<String, String>;

/// Stripe's own floor depends on the currency; this is the one for dollars, euros and yen.
const MIN_AMOUNT: i64 = 50;
const MAX_AMOUNT: i64 = 99_999_999;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    RequiresConfirmation,
    RequiresPaymentMethod,
    Succeeded,
    Canceled,
}

struct StoredIntent {
    charge: LedgerEntry,
    payment_method: String,
    stage: Stage,
    decline_code: Option<&'static str>,
}

impl StoredIntent {
    fn to_json(&self) -> Value {
        json!({
            "id": self.charge.intent,
            "object": "payment_intent",
            "amount": self.charge.amount,
            "currency": self.charge.currency,
            "metadata": { "outcry_order": self.charge.order },
            "status": self.stage,
            "payment_method": self.decline_code.is_none().then_some(&self.payment_method),
            "last_payment_error": self.decline_code.map(card_error),
        })
    }

    fn refuse(&self, status: StatusCode, mut error: Value) -> Answer {
        error["payment_intent"] = self.to_json();
        Answer::error(status, &error)
    }

    fn unexpected_state(&self) -> Answer {
        let (code, message) = ("payment_intent_unexpected_state", "The intent's status does not allow this.");
        self.refuse(
            StatusCode::BAD_REQUEST,
            json!({ "type": "invalid_request_error", "code": code, "message": message }),
        )
    }
}

fn card_error(decline_code: &str) -> Value {
    json!({ "type": "card_error", "code": "card_declined", "decline_code": decline_code, "message": "Declined." })
}

pub(super) struct Intents {
    stored: Recent<StoredIntent>,
    pub ledger: Ledger,
}

impl Intents {
    pub(super) fn new() -> Self {
        Self { stored: Recent::new(MAX_REMEMBERED), ledger: Ledger::default() }
    }

    pub(super) fn create(&mut self, form: &Form) -> Result<Answer, Answer> {
        let field = |name| {
            form.get(name).cloned().ok_or_else(|| Answer::bad_parameter(name, "parameter_missing", "This is required."))
        };
        let bad_amount = |code, message| Err(Answer::bad_parameter("amount", code, message));
        let amount = match field("amount")?.parse::<i64>() {
            Ok(..MIN_AMOUNT) => return bad_amount("amount_too_small", "The amount is below the minimum."),
            Ok(amount @ ..=MAX_AMOUNT) => amount,
            Ok(_) => return bad_amount("amount_too_large", "The amount has more than eight digits."),
            Err(_) => return bad_amount("parameter_invalid_integer", "The amount is not an integer."),
        };
        for (name, prefix) in [("customer", "cus_"), ("payment_method", "pm_")] {
            if field(name)?.strip_prefix(prefix).is_none_or(|rest| rest == "missing") {
                return Err(Answer::bad_parameter(name, "resource_missing", &format!("There is no such {name}.")));
            }
        }
        let order = form.get("metadata[outcry_order]").cloned().unwrap_or_default();
        let charge =
            LedgerEntry { intent: format!("pi_{}", Id::generate()), order, amount, currency: field("currency")? };
        let payment_method = field("payment_method")?;
        let intent = StoredIntent { charge, payment_method, stage: Stage::RequiresConfirmation, decline_code: None };
        let answer = Answer::ok(&intent.to_json());
        self.stored.insert(intent.charge.intent.clone(), intent);
        Ok(answer)
    }

    pub(super) fn confirm(&mut self, id: &str, form: &Form, decline: bool) -> Result<Answer, Answer> {
        if let Some(name) =
            ["off_session", "error_on_requires_action"].into_iter().find(|name| !form.contains_key(*name))
        {
            return Err(Answer::bad_parameter(name, "parameter_missing", "The stand-in has no buyer to ask."));
        }
        let intent = find(&mut self.stored, id)?;
        if intent.stage != Stage::RequiresConfirmation {
            return Err(intent.unexpected_state());
        }
        intent.decline_code = match intent.payment_method.as_str() {
            "pm_card_chargeDeclined" => Some("generic_decline"),
            "pm_card_authenticationRequired" => Some("authentication_required"),
            _ => decline.then_some("insufficient_funds"),
        };
        if let Some(code) = intent.decline_code {
            intent.stage = Stage::RequiresPaymentMethod;
            self.ledger.declines += 1;
            return Err(intent.refuse(StatusCode::PAYMENT_REQUIRED, card_error(code)));
        }
        intent.stage = Stage::Succeeded;
        self.ledger.record(intent.charge.clone());
        Ok(Answer::ok(&intent.to_json()))
    }

    pub(super) fn cancel(&mut self, id: &str) -> Result<Answer, Answer> {
        let intent = find(&mut self.stored, id)?;
        if matches!(intent.stage, Stage::Succeeded | Stage::Canceled) {
            return Err(intent.unexpected_state());
        }
        intent.stage = Stage::Canceled;
        Ok(Answer::ok(&intent.to_json()))
    }

    pub(super) fn retrieve(&mut self, id: &str) -> Result<Answer, Answer> {
        Ok(Answer::ok(&find(&mut self.stored, id)?.to_json()))
    }

    pub(super) fn charges_silently(&mut self, id: &str) -> bool {
        self.stored.get_mut(id).is_some_and(|intent| intent.payment_method == "pm_silent")
    }
}

fn find<'a>(stored: &'a mut Recent<StoredIntent>, id: &str) -> Result<&'a mut StoredIntent, Answer> {
    stored.get_mut(id).ok_or_else(|| Answer::bad_parameter("intent", "resource_missing", "There is no such intent."))
}
