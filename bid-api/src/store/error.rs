use tokio_postgres::error::SqlState;

/// Postgres's `DETAIL` can quote a row, and so a maximum. Only the code and the message are kept.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// Nothing was done.
    #[error("too many requests are waiting for the database")]
    Busy,
    /// A commit that was in flight may or may not have happened.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    /// The transaction was rolled back.
    #[error("another transaction held a lock for too long")]
    Contended,
    /// Another transaction wrote the same key first, and this one was rolled back.
    #[error("another transaction wrote the same key first")]
    Duplicate,
    /// The schema's `refuse` was called with this cause.
    #[error("the database refused: {0}")]
    Refused(String),
    #[error("a statement failed: {0}")]
    Failed(String),
}

impl StoreError {
    pub(super) fn unreadable(column: &str) -> Self {
        Self::Failed(format!("the column `{column}` holds a value that Outcry cannot read"))
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(error) = error.as_db_error() else {
            return Self::Unavailable(format!("{:#}", anyhow::Error::new(error)));
        };
        let (code, message) = (error.code(), error.message());
        match (code, &code.code()[..2]) {
            (&SqlState::UNIQUE_VIOLATION, _) => Self::Duplicate,
            (&SqlState::LOCK_NOT_AVAILABLE, _) | (_, "40") => Self::Contended,
            (_, "OC") => Self::Refused(message.to_owned()),
            // The link, a login, a demoted primary, a lack of resources, a shutdown, a timeout or the disk.
            (_, "08" | "25" | "28" | "3D" | "53" | "57" | "58") => Self::Unavailable(message.to_owned()),
            _ => Self::Failed(format!("{message} ({})", code.code())),
        }
    }
}
