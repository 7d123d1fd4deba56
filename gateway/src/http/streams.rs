//! The WebSocket and SSE handshakes.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{HeaderMap, HeaderName, Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use outcry_shared::service::{
    http::{Problem, TakeOver},
    tokens,
};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::Gateway;
use crate::{frames::Transport, shard::Arrival, stats};

pub async fn websocket(State(gateway): State<Arc<Gateway>>, request: Parts) -> Response {
    let headers = &request.headers;
    let key = headers.get(header::SEC_WEBSOCKET_KEY).filter(|_| {
        request.method == Method::GET
            && lists(headers, header::UPGRADE, "websocket")
            && lists(headers, header::CONNECTION, "upgrade")
            && lists(headers, header::SEC_WEBSOCKET_VERSION, "13")
    });
    let Some(key) = key else {
        let detail =
            "this route takes a WebSocket handshake, version 13; a proxy must pass `Upgrade` and `Connection` on";
        let wanted = [(header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_VERSION, "13")];
        return (wanted, Problem::new(StatusCode::UPGRADE_REQUIRED, "upgrade_required", detail)).into_response();
    };
    if headers.get(header::ORIGIN).is_some_and(|origin| !gateway.cors.allows(origin)) {
        stats::refusal("origin");
        return Problem::forbidden("this page's origin is not among the gateway's --allow-origin").into_response();
    }
    let upgrade = [(header::UPGRADE, "websocket"), (header::CONNECTION, "Upgrade")];
    let accept = [(header::SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes()))];
    let head = (StatusCode::SWITCHING_PROTOCOLS, upgrade, accept, ()).into_response();
    hand_over(gateway, &request, Transport::WebSocket, head).await.unwrap_or_else(refuse)
}

pub async fn sse(State(gateway): State<Arc<Gateway>>, request: Parts) -> Response {
    let head = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-store, no-transform"),
        // The body runs until the socket closes, so an event needs no chunk framing of its own.
        (header::CONNECTION, "close"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    if request.method == Method::HEAD {
        return head.into_response();
    }
    hand_over(gateway, &request, Transport::Sse, head.into_response()).await.unwrap_or_else(refuse)
}

/// Whether a header names `token`, in any case and on any of its lines. Firefox sends `keep-alive, Upgrade`.
fn lists(headers: &HeaderMap, name: HeaderName, token: &str) -> bool {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).any(|listed| listed.trim().eq_ignore_ascii_case(token))
}

/// Ends the connection too, so that the client's next try can reach another gateway.
fn refuse(problem: Problem) -> Response {
    ([(header::CONNECTION, "close")], problem).into_response()
}

async fn hand_over(
    gateway: Arc<Gateway>,
    request: &Parts,
    transport: Transport,
    mut head: Response,
) -> Result<Response, Problem> {
    if gateway.draining.is_cancelled() {
        stats::refusal("draining");
        return Err(Problem::overloaded("this gateway is stopping", 1));
    }
    let seat = gateway.gate.admit(super::client(request))?;
    let topics = gateway.lease(request).await?;
    let token = tokens::bearer(&request.headers).map(str::to_owned);
    let adopt = move |socket| gateway.shards.adopt(Arrival { socket, transport, seat, topics, token });
    head.extensions_mut().insert(TakeOver::new(adopt));
    Ok(head)
}
