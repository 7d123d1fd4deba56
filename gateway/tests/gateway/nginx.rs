use std::process::Command;

use outcry_local::{Process, Signal, find_program, testing::free_port};

use crate::support::*;

/// Nothing is set for SSE. The idle timeout is 10 seconds and not 60, with the heartbeat shortened to match.
const CONFIGURATION: &str = r#"
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    gzip on; gzip_types *;
    proxy_read_timeout 10s;
    server {
        listen 127.0.0.1:PORT;
        location / { proxy_pass http://GATEWAY; }
        location /v1/ws {
            proxy_pass http://GATEWAY;
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
        }
    }
}
"#;

#[tokio::test]
async fn streams_pass_a_stock_nginx_unbuffered_and_outlast_its_idle_timeout() {
    let (_redis, gateway, publisher) = stack(&["--heartbeat-seconds", "4"]).await;
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let configuration =
        CONFIGURATION.replace("PORT", &port.to_string()).replace("GATEWAY", &gateway.address.to_string());
    std::fs::write(folder.path().join("nginx.conf"), configuration).unwrap();
    let mut nginx = Process::new(folder.path().join("log"), Signal::TERM, None).unwrap();
    nginx
        .spawn(Command::new(find_program("nginx").unwrap()).arg("-p").arg(folder.path()).args(["-c", "nginx.conf"]))
        .unwrap();
    let address = ([127, 0, 0, 1], port).into();
    eventually("nginx listens", async || tokio::net::TcpStream::connect(address).await).await;

    publisher.publish(&lot("a", 1)).await;
    let client = outcry_shared::service::http::client().no_proxy().build().unwrap();
    let sse = Watcher::sse(client.get(format!("http://{address}/v1/sse?auctions=a"))).await;
    let mut watchers = [sse, Watcher::websocket(address, "auctions=a").await];
    for watcher in &mut watchers {
        watcher.reaches("a", 1).await;
        for _ in 0..4 {
            assert_eq!(watcher.next().await["type"], "heartbeat");
        }
    }
    publisher.publish(&lot("a", 2)).await;
    for watcher in &mut watchers {
        watcher.reaches("a", 2).await;
    }
}
