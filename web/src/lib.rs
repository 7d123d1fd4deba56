//! Outcry's browser client and pages, embedded for serving.

use axum::{
    Router,
    extract::Path,
    http::{HeaderMap, HeaderValue, header},
    response::Response,
    routing::get,
};
use include_dir::{Dir, include_dir};
use outcry_shared::{
    service::http::{Problem, json_with_etag},
    wire::excerpt,
};

static CLIENT: Dir = include_dir!("$CARGO_MANIFEST_DIR/client");
static PAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/pages");

/// No inline script or style, no other host, and no way to turn a string into markup.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// `/client/outcry.js` and the modules that it imports. The caller adds CORS.
pub fn client_router() -> Router {
    folder("/client/{*file}", &CLIENT)
}

/// The demo's pages. They expect the gateway, the bid API and the `/demo/…` routes on their own origin.
pub fn pages_router() -> Router {
    let page = |file| get(async move |request: HeaderMap| serve(&PAGES, file, &request));
    folder("/pages/{*file}", &PAGES)
        .route("/", page("catalogue/index.html"))
        .route("/lots/{id}", page("lot/index.html"))
        .route("/drops", page("drops/index.html"))
        .route("/staff", page("staff/index.html"))
}

fn folder(route: &str, files: &'static Dir) -> Router {
    Router::new().route(route, get(async |Path(file): Path<String>, request: HeaderMap| serve(files, &file, &request)))
}

fn serve(files: &Dir, path: &str, request: &HeaderMap) -> Result<Response, Problem> {
    let (file, content_type) = (files.get_file(path).zip(content_type(path)))
        .ok_or_else(|| Problem::not_found(format!("there is no file {}", excerpt(path))))?;
    // Modules import each other by plain names, so each is revalidated lest two releases mix.
    let mut response = json_with_etag(request, "no-cache", file.contents().to_vec());
    for (name, value) in [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Ok(response)
}

fn content_type(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1 {
        "css" => Some("text/css; charset=utf-8"),
        "html" => Some("text/html; charset=utf-8"),
        "js" => Some("text/javascript; charset=utf-8"),
        "svg" => Some("image/svg+xml"),
        _ => None,
    }
}
