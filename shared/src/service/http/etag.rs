use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};

/// Answers with a body and an `ETag` made from it, or with 304 if the request already names that tag.
/// The tag depends on the body alone, so every server of a fleet gives the same one.
pub fn with_etag(
    request: &HeaderMap,
    content_type: &'static str,
    cache_control: &'static str,
    body: Vec<u8>,
) -> Response {
    let etag = format!("\"{:016x}\"", xxhash_rust::xxh3::xxh3_64(&body));
    // Proxies that compress a body weaken its tag, and the comparison for `If-None-Match` is the weak one.
    let held = (request.get_all(header::IF_NONE_MATCH).iter())
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','))
        .map(|tag| tag.trim().trim_start_matches("W/"))
        .any(|tag| tag == etag || tag == "*");
    let headers = ([(header::ETAG, etag)], [(header::CACHE_CONTROL, cache_control)]);
    if held {
        (StatusCode::NOT_MODIFIED, headers.0, headers.1).into_response()
    } else {
        (headers.0, headers.1, [(header::CONTENT_TYPE, content_type)], body).into_response()
    }
}
