//! Everything that the stand-in knows, and a call's way through it: rate limiter, idempotency layer, intent.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use axum::http::StatusCode;
use rand::{SeedableRng, rngs::StdRng};

use super::{
    Behaviour, Fault,
    answer::Answer,
    intents::{Form, Intents},
    ledger::MAX_REMEMBERED,
    recent::Recent,
};
use crate::Call;

pub(super) struct Request {
    pub call: Call,
    /// Empty in a creation.
    pub intent: String,
    pub key: Option<String>,
    pub form: Form,
}

impl Request {
    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.call as u8, &self.intent, &self.form).hash(&mut hasher);
        hasher.finish()
    }
}

/// What chance has decided for an admitted call.
pub(super) struct Plan {
    pub latency: Duration,
    pub fault: Option<Fault>,
}

struct KeyUse {
    fingerprint: u64,
    /// None while the first call is running.
    answer: Option<Answer>,
}

pub(super) struct Account {
    pub behaviour: Behaviour,
    dice: StdRng,
    pub scripted: Vec<(Call, Fault)>,
    keys: Recent<KeyUse>,
    pub intents: Intents,
}

impl Account {
    pub(super) fn new(behaviour: Behaviour) -> Self {
        let dice = StdRng::seed_from_u64(behaviour.seed);
        Self { behaviour, dice, scripted: Vec::new(), keys: Recent::new(MAX_REMEMBERED), intents: Intents::new() }
    }

    pub(super) fn set_behaviour(&mut self, behaviour: Behaviour) {
        self.behaviour = behaviour;
        self.dice = StdRng::seed_from_u64(behaviour.seed);
    }

    pub(super) fn forget_keys(&mut self) {
        self.keys.clear();
    }

    /// The error is the answer of a call that is not executed. As at Stripe, none of those is stored.
    pub(super) fn admit(&mut self, request: &Request) -> Result<Plan, Answer> {
        self.intents.ledger.calls += 1;
        let scripted = self.scripted.iter().position(|(call, _)| *call == request.call);
        let silent = request.call == Call::Confirm && self.intents.charges_silently(&request.intent);
        let fault = (scripted.map(|index| self.scripted.remove(index).1))
            .or(silent.then_some(Fault::Silence))
            .or_else(|| self.behaviour.draw_fault(request.call, &mut self.dice));
        if fault == Some(Fault::RateLimited) {
            let status = StatusCode::TOO_MANY_REQUESTS;
            return Err(Answer::plain_error(status, "invalid_request_error", Some("rate_limit"), "Too many requests."));
        }
        if let Some(key) = &request.key {
            self.claim(key, request.fingerprint())?;
        }
        Ok(Plan { latency: self.behaviour.draw_latency(request.call, &mut self.dice), fault })
    }

    fn claim(&mut self, key: &str, fingerprint: u64) -> Result<(), Answer> {
        let refuse = |status, code, message| Err(Answer::plain_error(status, "idempotency_error", code, message));
        match self.keys.get_mut(key) {
            Some(KeyUse { answer: None, .. }) => {
                refuse(StatusCode::CONFLICT, Some("idempotency_key_in_use"), "A request with this key is running.")
            }
            Some(used) if used.fingerprint != fingerprint => {
                refuse(StatusCode::BAD_REQUEST, None, "This key was first used with other parameters.")
            }
            Some(KeyUse { answer: Some(answer), .. }) => Err(answer.replay()),
            None => {
                self.keys.insert(key.to_owned(), KeyUse { fingerprint, answer: None });
                Ok(())
            }
        }
    }

    /// Runs an admitted call and stores its answer, a 500 too.
    pub(super) fn execute(&mut self, request: &Request, fault: Option<Fault>) -> Answer {
        let Request { call, intent, key, form } = request;
        let outcome = (fault != Some(Fault::ErrorBefore)).then(|| match call {
            Call::Create => self.intents.create(form),
            Call::Confirm => self.intents.confirm(intent, form, fault == Some(Fault::Decline)),
            Call::Retrieve => self.intents.retrieve(intent),
            Call::Cancel => self.intents.cancel(intent),
        });
        let answer = match outcome {
            Some(Ok(answer) | Err(answer)) if fault != Some(Fault::ErrorAfter) => answer,
            _ => Answer::plain_error(StatusCode::INTERNAL_SERVER_ERROR, "api_error", None, "Something went wrong."),
        };
        if let Some(used) = key.as_ref().and_then(|key| self.keys.get_mut(key)) {
            used.answer = Some(answer.clone());
        }
        answer
    }
}
