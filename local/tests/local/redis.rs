use outcry_local::testing::{self, eventually};
use outcry_local::{Redis, RedisConfig};
use redis::{FromRedisValue, RedisResult};

fn ask<T: FromRedisValue>(url: &str, words: &[&str]) -> RedisResult<T> {
    redis::cmd(words[0]).arg(&words[1..]).query(&mut redis::Client::open(url)?.get_connection()?)
}

#[tokio::test]
async fn needs_its_password_restarts_empty_and_stops_when_dropped() {
    let mut redis = testing::redis().await;
    let url = redis.url();
    assert!(ask::<()>(&format!("redis://{}", redis.address()), &["GET", "key"]).is_err());
    ask::<()>(&url, &["SET", "key", "saved"]).unwrap();
    ask::<()>(&url, &["SAVE"]).unwrap();
    ask::<()>(&url, &["SET", "key", "newer"]).unwrap();

    redis.restart_from_last_save().await.unwrap();
    assert_eq!(ask::<String>(&url, &["GET", "key"]).unwrap(), "saved");
    redis.restart().await.unwrap();
    assert_eq!(ask::<Option<String>>(&url, &["GET", "key"]).unwrap(), None);

    let (_, directory): (String, String) = ask(&url, &["CONFIG", "GET", "dir"]).unwrap();
    let pid = rustix::process::Pid::from_raw(redis.pid().unwrap().cast_signed()).unwrap();
    drop(redis);
    assert!(rustix::process::test_kill_process(pid).is_err());
    assert!(!std::path::Path::new(&directory).exists());
}

#[tokio::test]
async fn runs_as_replica_sentinel_and_cluster_node() {
    let primary = testing::redis().await;
    let (port, password) = (primary.address().port(), primary.password());
    let like_primary = |lines| RedisConfig { lines, password: Some(password.to_owned()), ..RedisConfig::default() };

    let replica = Redis::start_with(like_primary(vec![format!("replicaof 127.0.0.1 {port}")])).await.unwrap();
    ask::<()>(&primary.url(), &["SET", "key", "copied"]).unwrap();
    assert_eq!(eventually("the copy", async || ask::<String>(&replica.url(), &["GET", "key"])).await, "copied");

    let monitor = vec![format!("sentinel monitor main 127.0.0.1 {port} 1")];
    let sentinel = Redis::start_with(RedisConfig { sentinel: true, ..like_primary(monitor) }).await.unwrap();
    let found: (String, u16) = ask(&sentinel.url(), &["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"]).unwrap();
    assert_eq!(found.1, port);

    let node = Redis::start_with(RedisConfig { cluster: true, ..RedisConfig::default() }).await.unwrap();
    let nodes: String = ask(&node.url(), &["CLUSTER", "NODES"]).unwrap();
    assert!(nodes.contains(&format!("@{}", node.bus_port().unwrap())), "{nodes}");
}

#[tokio::test]
async fn a_bad_configuration_line_is_quoted() {
    let config = RedisConfig { lines: vec!["no-such-setting 1".to_owned()], ..RedisConfig::default() };
    let error = format!("{:#}", Redis::start_with(config).await.unwrap_err());
    assert!(error.contains("no-such-setting"), "{error}");
}
