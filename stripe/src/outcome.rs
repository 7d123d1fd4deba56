//! What a call can tell its caller.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    pub id: String,
    pub status: Status,
    pub payment_method: Option<String>,
}

/// Only `Paid` and `Canceled` are final.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Nothing is charged yet, though a confirmation may be on its way.
    Unconfirmed,
    /// Stripe does not know yet. Ask again.
    Processing,
    Paid,
    /// `code` is Stripe's, such as `insufficient_funds` or `authentication_required`.
    Declined {
        code: String,
    },
    Canceled,
}

/// A call that gave no intent. Each but `Unknown` certainly changed nothing; an earlier call may have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("Stripe cannot charge this amount: {0}")]
    AmountRefused(String),
    #[error("Stripe refused the customer or the payment method: {0}")]
    PaymentMethodRefused(String),
    /// The same request would be rejected again.
    #[error("Stripe rejected the request: {0}")]
    Rejected(String),
    /// Rate limited, unreachable, or the secret key was refused. The same request may be sent later.
    #[error("Stripe did not execute the request: {0}")]
    NotExecuted(String),
    /// It may have taken effect, or may still. Retrieve the intent to learn more.
    #[error("the outcome at Stripe is unknown: {0}")]
    Unknown(String),
}
