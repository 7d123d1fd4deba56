//! `/openapi.json` and the playground at `/docs`. The routes describe themselves; what they all share is added here.

use axum::{Router, http::header, routing::get};
use bytes::Bytes;
use outcry_shared::{service::http::Problem, wire::Money};
use serde_json::{Value, json};
use utoipa::openapi::OpenApi;
use utoipa_swagger_ui::{Config, SwaggerUi};

const ABOUT: &str = "Decides bids, closes auctions, runs flash sales and settles orders. Money is a whole number of \
    the currency's minor unit. Errors are application/problem+json with a stable `code`.";

pub fn router(description: &OpenApi) -> Router {
    // utoipa writes `oneOf` for a choice, which allows only one fit, but a full view also fits the state's schema.
    let json = Bytes::from(complete(description).to_string().replace(r#""oneOf":"#, r#""anyOf":"#));
    // The outside validator would be sent this server's address.
    let playground = SwaggerUi::new("/docs").config(Config::from("../openapi.json").validator_url("none"));
    Router::new()
        .route("/openapi.json", get(async || ([(header::CONTENT_TYPE, "application/json")], json)))
        .merge(playground)
}

fn complete(description: &OpenApi) -> Value {
    let mut document = json!(description);
    document["info"] = json!({ "title": "Outcry bid API", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT });
    let components = &mut document["components"];
    components["securitySchemes"] = json!({ "token": { "type": "http", "scheme": "bearer", "bearerFormat": "JWT" } });
    let schemas = &mut components["schemas"];
    schemas["Problem"] = json!(<Problem as utoipa::PartialSchema>::schema());
    schemas["Problem"]["properties"]["auction"] = json!({ "$ref": "#/components/schemas/AuctionState" });
    schemas["Money"]["minimum"] = 1.into();
    schemas["Money"]["maximum"] = Money::MAX.get().into();
    for (state, kind) in [("AuctionState", "auction"), ("SaleState", "sale")] {
        schemas[state]["properties"]["type"] = json!({ "type": "string", "enum": [kind] });
    }
    let one = json!({ "$ref": "#/components/schemas/NewAuction" });
    let many = json!({ "type": "array", "items": one, "minItems": 1, "maxItems": 1000 });
    document["paths"]["/v1/auctions"]["post"]["requestBody"]["content"]["application/json"]["schema"] =
        json!({ "oneOf": [one, many] });
    for (path, operations) in document["paths"].as_object_mut().into_iter().flatten() {
        for operation in operations.as_object_mut().into_iter().flat_map(|by_method| by_method.values_mut()) {
            add_problems(path, operation);
            allow_blank_lists(operation);
        }
    }
    document
}

/// utoipa has no word for it.
fn allow_blank_lists(operation: &mut Value) {
    let parameters = operation.get_mut("parameters").and_then(Value::as_array_mut).into_iter().flatten();
    parameters.filter(|parameter| parameter["explode"] == false).for_each(|list| list["allowEmptyValue"] = true.into());
}

fn add_problems(path: &str, operation: &mut Value) {
    let (takes_token, takes_body) = (operation.get("security").is_some(), operation.get("requestBody").is_some());
    let Some(responses) = operation["responses"].as_object_mut() else { return };
    for (status, applies, description) in [
        ("400", true, "`invalid_request`"),
        ("401", takes_token, "`unauthenticated`"),
        ("403", takes_token, "`forbidden`"),
        ("404", path.contains('{'), "`not_found`"),
        ("413", takes_body, "`invalid_request`: the body is too large"),
        ("429", takes_token, "`rate_limited`, with `Retry-After`"),
        ("503", true, "`overloaded`, with `Retry-After`"),
    ] {
        if applies {
            responses.entry(status).or_insert(json!({ "description": description }));
        }
    }
    for (_, response) in responses.iter_mut().filter(|(status, _)| status.as_str() >= "400") {
        response["content"] =
            json!({ Problem::CONTENT_TYPE: { "schema": { "$ref": "#/components/schemas/Problem" } } });
    }
}
