mod fake_api;
mod gateway;
mod publisher;
mod watcher;

pub use fake_api::{FakeApi, serve};
pub use gateway::{Gateway, SECRET, token, trusting};
pub use outcry_local::testing::{FaultProxy, eventually, redis};
pub use publisher::{Publisher, ask, lot};
pub use watcher::{Crowd, Watcher, raw_request, read_until};

/// A Redis, a gateway on it with further flags, and a publisher.
pub async fn stack(flags: &[&str]) -> (outcry_local::Redis, Gateway, Publisher) {
    let redis = redis().await;
    let gateway = Gateway::start(&redis.url(), flags).await;
    let publisher = Publisher::new(&redis.url());
    (redis, gateway, publisher)
}

/// The same, over TLS.
pub async fn tls_stack(flags: &[&str]) -> (outcry_local::Redis, Gateway, Publisher, outcry_local::Certificate) {
    let certificate = outcry_local::Certificate::new().unwrap();
    let [chain, key] = certificate.flags();
    let (redis, gateway, publisher) = stack(&[&[&*chain, &*key], flags].concat()).await;
    (redis, gateway, publisher, certificate)
}
