use std::time::Duration;

use axum::http::{HeaderName, HeaderValue, Method, header};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

/// No cookie is ever read, so any origin is safe to allow.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct CorsOptions {
    /// Allow only pages from this origin, such as https://shop.example.com (repeatable) [default: any origin]
    #[arg(long, env = "OUTCRY_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = origin)]
    pub allow_origin: Vec<HeaderValue>,
}

/// Spells an origin as browsers send it: lower case, with no default port and no final slash.
fn origin(text: &str) -> Result<HeaderValue, String> {
    let spelt = match url::Url::parse(text.trim()) {
        _ if text.trim() == "*" => "*".to_owned(),
        // Apps in a web view have schemes of their own, such as capacitor://localhost.
        Ok(url) if url.has_host() => url[..url::Position::BeforePath].to_owned(),
        _ => return Err("an origin is a scheme and a host, such as https://shop.example.com".to_owned()),
    };
    spelt.parse().map_err(|_| "an origin is ASCII".to_owned())
}

impl CorsOptions {
    fn allows_any(&self) -> bool {
        self.allow_origin.is_empty() || self.allow_origin.iter().any(|origin| origin == "*")
    }

    /// Browsers do not apply CORS to WebSockets, so the gateway asks here.
    pub fn allows(&self, origin: &HeaderValue) -> bool {
        self.allows_any() || self.allow_origin.contains(origin)
    }

    pub fn layer(&self) -> CorsLayer {
        let origins = if self.allows_any() { AllowOrigin::any() } else { AllowOrigin::list(self.allow_origin.clone()) };
        let vary = if self.allows_any() { vec![] } else { vec![header::ORIGIN] };
        CorsLayer::new()
            .allow_origin(origins)
            .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([
                header::ETAG,
                header::LOCATION,
                header::RETRY_AFTER,
                HeaderName::from_static("idempotent-replayed"),
                HeaderName::from_static("preference-applied"),
            ])
            .vary(vary)
            .max_age(Duration::from_secs(7200))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_spelt_as_browsers_send_it() {
        assert_eq!(origin("HTTPS://Shop.Example.com:443/").unwrap(), "https://shop.example.com");
        assert_eq!(origin("http://localhost:5173").unwrap(), "http://localhost:5173");
        assert_eq!(origin("capacitor://localhost").unwrap(), "capacitor://localhost");
        assert!(origin("shop.example.com").is_err());
    }
}
