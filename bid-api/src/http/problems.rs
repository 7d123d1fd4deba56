//! Which status and code each failure gets.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use outcry_shared::service::http::Problem;

use crate::{
    actions::Error,
    rules::{refusal::Refusal, retry::Answer},
    store::StoreError,
};

const RETRY_AFTER_SECONDS: u32 = 1;

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let (status, code) = match refusal {
            Refusal::Invalid(_) => (StatusCode::BAD_REQUEST, "invalid_request"),
            Refusal::Forbidden(_) | Refusal::NotInGroup(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Refusal::NotFound(..) => (StatusCode::NOT_FOUND, "not_found"),
            Refusal::KeyReused => (StatusCode::CONFLICT, "idempotency_key_reused"),
            Refusal::IdTaken(_) => (StatusCode::CONFLICT, "id_taken"),
            Refusal::AuctionNotLive(_) => (StatusCode::CONFLICT, "auction_not_live"),
            Refusal::AlreadyLeading => (StatusCode::CONFLICT, "already_highest_bidder"),
            Refusal::TooLow(_) => (StatusCode::UNPROCESSABLE_ENTITY, "bid_too_low"),
            Refusal::OffIncrement(_) => (StatusCode::UNPROCESSABLE_ENTITY, "off_increment"),
            Refusal::Conflict(_) => (StatusCode::CONFLICT, "bid_conflict"),
            Refusal::HasBids => (StatusCode::CONFLICT, "auction_has_bids"),
            Refusal::TermFixed(_) => (StatusCode::CONFLICT, "term_fixed"),
            Refusal::NoPaymentMethod => (StatusCode::CONFLICT, "no_payment_method"),
            Refusal::SaleNotLive | Refusal::SalesHeld => (StatusCode::CONFLICT, "sale_not_live"),
            Refusal::SoldOut => (StatusCode::CONFLICT, "sold_out"),
            Refusal::BuyerLimit(_) => (StatusCode::CONFLICT, "buyer_limit"),
            Refusal::OrderSettled(_) => (StatusCode::CONFLICT, "order_settled"),
        };
        Self::new(status, code, refusal.to_string())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Busy | StoreError::Contended | StoreError::Duplicate => overloaded(error.to_string()),
            // The cause may name the database's host or user. The jobs log it.
            StoreError::Unavailable(_) => {
                overloaded("the database is unavailable; a change may or may not have been made")
            }
            StoreError::Refused(_) | StoreError::Failed(_) => {
                tracing::error!(%error, "a request failed");
                metrics::counter!("outcry_internal_errors_total").increment(1);
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "the request failed; the log has the cause")
            }
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => refusal.into(),
            Error::Store(error) => error.into(),
            Error::Overloaded(_) | Error::RedisDown => overloaded(error.to_string()),
        }
    }
}

pub fn overloaded(cause: impl Into<String>) -> Problem {
    metrics::counter!("outcry_refusals_total", "reason" => "overloaded").increment(1);
    Problem::overloaded(cause, RETRY_AFTER_SECONDS)
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let status = match StatusCode::from_u16(self.status).expect("a stored status was a status") {
            StatusCode::CREATED if self.replayed => StatusCode::OK,
            status => status,
        };
        let content_type = if status.is_success() { "application/json" } else { Problem::CONTENT_TYPE };
        let mut response = Response::new(self.body.into());
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        if status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(header::RETRY_AFTER, RETRY_AFTER_SECONDS.into());
        }
        if self.replayed {
            response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
        }
        response
    }
}
