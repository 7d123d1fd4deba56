//! `/v1/poll`, answered from the hub: a crowd of pollers costs Redis and the bid API no more than one does.

use std::{sync::Arc, time::Duration};

use axum::{extract::State, http::request::Parts, response::Response};
use futures::{TryStreamExt, stream::FuturesUnordered};
use outcry_shared::service::http::{Problem, with_etag};

use super::Gateway;
use crate::hub::Lease;

/// How long the first poll of an id waits for its state.
const FIRST_READ_DEADLINE: Duration = Duration::from_secs(2);

/// Clients poll every few seconds.
const FOLLOW_AFTER_POLL: Duration = Duration::from_secs(10);

pub async fn poll(State(gateway): State<Arc<Gateway>>, request: Parts) -> Result<Response, Problem> {
    let topics = gateway.lease(&request).await?;
    // One that is turned away ends the wait, so that a flood of made-up ids holds no seats while it waits for others.
    let settled = async |topic: &Lease| {
        topic.settled().await;
        if topic.is_turned_away() { Err(()) } else { Ok(()) }
    };
    let unsettled = topics.iter().filter(|topic| topic.newest().is_none());
    let all_settled = unsettled.map(settled).collect::<FuturesUnordered<_>>().try_collect();
    let complete = tokio::time::timeout(FIRST_READ_DEADLINE, all_settled).await == Ok(Ok(()));

    let mut body = Vec::with_capacity(32 + 256 * topics.len());
    body.extend_from_slice(br#"{"items":["#);
    for topic in &topics {
        topic.keep_for(FOLLOW_AFTER_POLL);
        if let Some(newest) = topic.newest().filter(|newest| newest.schedule.is_some()) {
            body.extend_from_slice(newest.frames.json());
            body.push(b',');
        }
    }
    body.pop_if(|last| *last == b',');
    let live = complete && gateway.hub.is_live();
    body.extend_from_slice(if live { br#"],"live":true}"# } else { br#"],"live":false}"# });
    Ok(with_etag(&request.headers, "application/json", "public, max-age=1", body))
}
