//! Parsers for flag values.

use std::ops::RangeInclusive;

use url::Url;

/// Large enough for any real load, and small enough that no product of two values overflows a clock.
const LARGEST: f64 = 1e9;

pub fn above_zero(text: &str) -> Result<f64, String> {
    number(text, 0.001..=LARGEST)
}

pub fn zero_or_more(text: &str) -> Result<f64, String> {
    number(text, 0.0..=LARGEST)
}

pub fn rate(text: &str) -> Result<f64, String> {
    number(text, 0.0..=1e6)
}

/// Up to a day.
pub fn seconds(text: &str) -> Result<f64, String> {
    number(text, 0.01..=86_400.0)
}

pub fn percent(text: &str) -> Result<f64, String> {
    number(text.trim().trim_end_matches('%'), 0.0..=100.0)
}

fn number(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
}

/// A server's base address, as `http` or `https`. People also paste the address of the stream itself.
pub fn base_url(text: &str) -> Result<Url, String> {
    const RULE: &str = "expected an address that starts with http://, https://, ws:// or wss://";
    let mut url = Url::parse(text.trim()).map_err(|_| RULE)?;
    let scheme = match url.scheme() {
        "http" | "ws" => "http",
        "https" | "wss" => "https",
        _ => return Err(RULE.to_owned()),
    };
    if !url.username().is_empty() || url.password().is_some() {
        return Err("an address cannot hold a user name or password".to_owned());
    }
    let path = url.path().trim_end_matches('/');
    let route = ["/v1", "/v1/ws", "/v1/sse", "/v1/poll"].into_iter().find_map(|route| path.strip_suffix(route));
    url.set_path(&format!("{}/", route.unwrap_or(path)));
    url.set_query(None);
    url.set_fragment(None);
    url.set_scheme(scheme).map_err(|()| RULE)?;
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_gateway_gives_its_base() {
        for text in ["wss://push.test/live", " HTTPS://Push.test:443/live/ ", "wss://push.test/live/v1/ws?auctions=a"] {
            assert_eq!(base_url(text).unwrap().as_str(), "https://push.test/live/");
        }
        assert!(base_url("localhost:8080").is_err());
    }

    #[test]
    fn numbers_are_finite_and_in_range() {
        assert_eq!(percent("9%"), Ok(9.0));
        assert!(["NaN", "inf", "-1", "0", "ten"].iter().all(|text| above_zero(text).is_err()));
    }
}
