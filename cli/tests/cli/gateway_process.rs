//! What only a gateway in a process of its own can show.

use std::process::Command;

use outcry_local::{
    Signal,
    testing::{eventually, free_port, redis},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::harness::Running;

/// The open connection, and the start of the answer.
async fn ask(port: u16, path: &str) -> std::io::Result<(TcpStream, String)> {
    let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port)).await?, Vec::with_capacity(4096));
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: gateway\r\n\r\n").as_bytes()).await?;
    stream.read_buf(&mut answer).await?;
    Ok((stream, String::from_utf8_lossy(&answer).into_owned()))
}

/// Opens connections until one is refused, and gives the refusal.
async fn fill(port: u16, path: &str, held: &mut Vec<TcpStream>) -> String {
    loop {
        match ask(port, path).await.unwrap() {
            (stream, answer) if answer.starts_with("HTTP/1.1 200") => held.push(stream),
            (_, refusal) => return refusal,
        }
    }
}

#[tokio::test]
async fn at_the_limit_on_open_files_it_refuses_clearly_keeps_its_links_and_logs_no_line_for_a_watcher() {
    let (mut redis, port, admin) = (redis().await, free_port(), free_port());
    let script = format!(
        "ulimit -Sn 100 && ulimit -Hn 556 && exec \"$0\" gateway --listen 127.0.0.1:{port} \
         --admin-listen 127.0.0.1:{admin} --drain-seconds 1 --log-format json"
    );
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_outcry")]).env_clear().env("OUTCRY_REDIS_URL", redis.url());
    let gateway = Running::start(&mut shell);
    let is_live = async |live| ask(admin, "/status").await.is_ok_and(|it| it.1.contains(&format!("\"live\":{live}")));
    eventually("it is live", async || is_live(true).await).await;
    assert!(gateway.stderr().contains(r#""capacity":297,"open_files":556"#), "{}", gateway.stderr());

    let is_refusal = |answer: &str, cause| {
        answer.starts_with("HTTP/1.1 503") && answer.contains("retry-after") && answer.contains(cause)
    };
    let mut held = Vec::new();
    let refusal = fill(port, "/v1/sse", &mut held).await;
    assert!(is_refusal(&refusal, "is full") && held.len() == 297, "{} {refusal}", held.len());
    // Three sockets are left, and a connection that has been answered gives its own up to a newcomer.
    let mut idle = Vec::new();
    for _ in 0..20 {
        let (stream, answer) = ask(port, "/v1/time").await.unwrap();
        assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
        idle.push(stream);
    }
    assert_eq!(idle[0].read(&mut [0]).await.unwrap(), 0);
    // One that has only just come does not, but after a second of silence it does.
    eventually("new connections hold every socket", async || {
        for _ in 0..3 {
            idle.push(TcpStream::connect(("127.0.0.1", port)).await.unwrap());
        }
        is_refusal(&ask(port, "/v1/time").await.unwrap().1, "no free connection")
    })
    .await;
    eventually("they give way", async || ask(port, "/v1/time").await.unwrap().1.starts_with("HTTP/1.1 200")).await;
    // Nor can slow polls hold the sockets, though each has the next behind it. Without Redis they wait for 2 seconds.
    redis.kill();
    eventually("it notices", async || is_live(false).await).await;
    let polls: String = (0..100).map(|id| format!("GET /v1/poll?auctions={id} HTTP/1.1\r\nHost: a\r\n\r\n")).collect();
    for _ in 0..3 {
        let answered = async || ask(port, "/v1/time").await.ok().filter(|it| it.1.starts_with("HTTP/1.1 200"));
        let (mut stream, _) = eventually("a socket is free", answered).await;
        stream.write_all(polls.as_bytes()).await.unwrap();
        stream.read_exact(&mut [0]).await.unwrap();
        idle.push(stream);
    }
    assert!(ask(port, "/v1/time").await.unwrap().1.starts_with("HTTP/1.1 200"));
    redis.restart().await.unwrap();
    eventually("it has a descriptor for Redis", async || is_live(true).await).await;
    held.truncate(100);
    eventually("there is room again", async || ask(port, "/v1/sse").await.unwrap().1.starts_with("HTTP/1.1 200")).await;

    gateway.signal(Signal::TERM);
    let finished = gateway.finished().await;
    assert_eq!(finished.code, Some(0));
    assert!(finished.stderr.lines().count() < 20 && !finished.stderr.contains(redis.password()), "{}", finished.stderr);
}
