use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

/// A response in Stripe's shape, as it is stored under an idempotency key.
#[derive(Clone, Debug)]
pub(super) struct Answer {
    status: StatusCode,
    body: String,
    replayed: bool,
}

impl Answer {
    pub(super) fn ok(body: &Value) -> Self {
        Self { status: StatusCode::OK, body: body.to_string(), replayed: false }
    }

    pub(super) fn error(status: StatusCode, error: &Value) -> Self {
        Self { status, ..Self::ok(&json!({ "error": error })) }
    }

    pub(super) fn plain_error(status: StatusCode, kind: &str, code: Option<&str>, message: &str) -> Self {
        Self::error(status, &json!({ "type": kind, "code": code, "message": message }))
    }

    pub(super) fn bad_parameter(param: &str, code: &str, message: &str) -> Self {
        let status = if param == "intent" { StatusCode::NOT_FOUND } else { StatusCode::BAD_REQUEST };
        Self::error(
            status,
            &json!({ "type": "invalid_request_error", "code": code, "param": param, "message": message }),
        )
    }

    pub(super) fn replay(&self) -> Self {
        Self { replayed: true, ..self.clone() }
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let mut response = (self.status, [(header::CONTENT_TYPE, "application/json")], self.body).into_response();
        if self.replayed {
            response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
        }
        response
    }
}
