//! Reads `?auctions=a,b&sales=c`, however a URL library has spelt it.

use std::collections::HashSet;

use axum::http::{StatusCode, Uri};
use outcry_shared::{
    service::http::Problem,
    wire::{Id, Item, Kind, MAX_IDS_PER_CONNECTION},
};

/// Each item once, in the order given. Other parameters, such as cache busters, are passed over.
pub fn items(uri: &Uri) -> Result<Vec<Item>, Problem> {
    let (mut items, mut seen) = (Vec::new(), HashSet::new());
    for (name, list) in url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
        // Libraries write a list as `a,b`, as repeats, as `name[]` or as `name[0]`.
        let name = name.split('[').next().unwrap_or_default().trim().to_ascii_lowercase();
        if name == "token" || name == "access_token" {
            return Err(Problem::invalid_request(
                "a token goes in `Authorization` or an `auth` message, never in a URL",
            ));
        }
        if let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.as_str() == name) {
            return Err(Problem::invalid_request(format!("the parameter is `{}`, not `{name}`", kind.plural())));
        }
        let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.plural() == name) else { continue };
        for id in Id::parse_list(&list) {
            let item = Item { kind, id: id.map_err(|error| Problem::invalid_request(format!("`{name}`: {error}")))? };
            if seen.insert(item.clone()) {
                items.push(item);
            }
            if items.len() > MAX_IDS_PER_CONNECTION {
                let detail = format!("a request may name {MAX_IDS_PER_CONNECTION} ids");
                return Err(Problem::new(StatusCode::BAD_REQUEST, "too_many_ids", detail));
            }
        }
    }
    Ok(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(query: &str) -> Result<String, String> {
        let items = items(&format!("/v1/ws?{query}").parse().unwrap()).map_err(|problem| problem.detail)?;
        Ok(items.iter().map(Item::to_string).collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn every_spelling_of_a_list_reads_the_same() {
        for query in [
            "auctions=a,b&sales=a",
            "auctions=a%2Cb&sales=a&_=17",
            "auctions=a&auctions=b&auctions=a&sales=a",
            "auctions%5B%5D=a&auctions[1]=b&sales[0]=a",
            "Auctions=a,+b,&&sales=&sales=%20a",
        ] {
            assert_eq!(read(query).unwrap(), "auction a, auction b, sale a", "{query}");
        }
    }

    #[test]
    fn a_bad_query_is_refused_by_cause() {
        let too_many = format!("auctions={}", (0..201).map(|id| format!("{id},")).collect::<String>());
        for (query, cause) in [
            ("auctions=a.b", "\"a.b\" is not an id"),
            ("auction=a", "the parameter is `auctions`"),
            ("auctions=a&token=x", "never in a URL"),
            (&too_many, "may name 200 ids"),
        ] {
            assert!(read(query).unwrap_err().contains(cause), "{query}");
        }
    }
}
