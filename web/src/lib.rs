//! Outcry's browser client and pages, embedded for serving.

use axum::{
    Router,
    extract::Path,
    http::{HeaderMap, HeaderValue, header},
    response::Response,
    routing::{MethodRouter, get},
};
use include_dir::{Dir, File, include_dir};
use outcry_shared::{
    service::http::{Problem, with_etag},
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
    folder("/pages/{*file}", &PAGES)
        .route("/", page("catalogue", "Catalogue"))
        .route("/lots/{id}", page("lot", "Lot"))
        .route("/drops", page("drops", "Drops"))
        .route("/staff", page("staff", "Staff console"))
}

fn page(name: &str, title: &str) -> MethodRouter {
    let text = |path: &str| PAGES.get_file(path).and_then(File::contents_utf8).expect("each page is embedded");
    let main = text(&format!("{name}/main.html"));
    let html = text("layout.html").replace("{page}", name).replace("{title}", title).replace("{main}", main);
    get(async move |request: HeaderMap| respond(&request, "text/html; charset=utf-8", html.as_bytes()))
}

fn folder(route: &str, files: &'static Dir) -> Router {
    let serve = async |Path(path): Path<String>, request: HeaderMap| {
        (files.get_file(&path).zip(content_type(&path)))
            .map(|(file, content_type)| respond(&request, content_type, file.contents()))
            .ok_or_else(|| Problem::not_found(format!("there is no file {}", excerpt(&path))))
    };
    Router::new().route(route, get(serve))
}

fn respond(request: &HeaderMap, content_type: &'static str, body: &[u8]) -> Response {
    // Modules import each other by plain names, so each is revalidated lest two releases mix.
    let mut response = with_etag(request, content_type, "no-cache", body.to_vec());
    for (name, value) in
        [(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")]
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn content_type(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1 {
        "css" => Some("text/css; charset=utf-8"),
        "js" => Some("text/javascript; charset=utf-8"),
        "svg" => Some("image/svg+xml"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use axum::{body::Body, http::Request};
    use tower::ServiceExt;

    use super::*;

    async fn get(path: &str, etag: &str) -> Response {
        let request = Request::get(path).header(header::IF_NONE_MATCH, etag).body(Body::empty()).unwrap();
        client_router().merge(pages_router()).oneshot(request).await.unwrap()
    }

    #[tokio::test]
    async fn a_file_has_its_type_and_is_revalidated() {
        for (path, content_type) in [("/client/outcry.js", "text/javascript"), ("/lots/lot-7", "text/html")] {
            let response = get(path, "\"old\"").await;
            assert_eq!(response.status(), 200);
            assert!(response.headers()[header::CONTENT_TYPE].to_str().unwrap().starts_with(content_type));
            assert_eq!(get(path, response.headers()[header::ETAG].to_str().unwrap()).await.status(), 304);
        }
    }

    #[tokio::test]
    async fn nothing_else_is_served() {
        for path in ["/client/package.json", "/client/../build.rs", "/client/..%2Fpages%2Flot%2Fmain.js", "/pages/lot"]
        {
            assert_eq!(get(path, "\"old\"").await.status(), 404, "{path}");
        }
    }
}
