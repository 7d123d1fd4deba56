//! The load tester against servers that it did not start.

use std::path::Path;
use std::process::Command;

use outcry_local::testing::{eventually, free_port};
use outcry_local::{Process, Signal, find_program};
use tempfile::tempdir;

use crate::harness::{Dev, Running, finish, outcry};
use crate::loadtest::{LENIENT, LENIENT_SCREENS, samples, sound_report};

/// nginx with TLS on the returned port, and its certificate in `home/cert.pem`.
async fn tls_proxy(home: &Path, upstream: u16) -> (Process, u16) {
    let (port, issued) = (free_port(), rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let temporary =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;")).concat();
    let configuration = format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
         http {{ access_log off; {temporary} server {{
           listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
           location /live/ {{
             proxy_pass http://127.0.0.1:{upstream}/; proxy_http_version 1.1;
             proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;
         }} }} }}"
    );
    let files = [
        ("cert.pem", issued.cert.pem()),
        ("key.pem", issued.signing_key.serialize_pem()),
        ("nginx.conf", configuration),
    ];
    files.into_iter().for_each(|(name, text)| std::fs::write(home.join(name), text).unwrap());
    let mut nginx = Process::new(home.join("nginx.log"), Signal::KILL, None).unwrap();
    nginx.spawn(Command::new(find_program("nginx").unwrap()).args(["-c", "nginx.conf", "-p"]).arg(home)).unwrap();
    eventually("nginx listens", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await).await;
    (nginx, port)
}

#[tokio::test]
async fn two_shards_test_a_wss_target_and_their_reports_merge() {
    let (data, home) = (tempdir().unwrap(), tempdir().unwrap());
    let dev = Dev::start(data.path(), "--lots 0").await;
    let (_nginx, port) = tls_proxy(home.path(), dev.port).await;
    let secret = std::fs::read_to_string(data.path().join("jwt-secret")).unwrap();
    let in_home = |arguments: &str| {
        let mut command = outcry(&format!("loadtest {arguments}"));
        command.current_dir(&home).env("OUTCRY_JWT_SECRET", secret.trim());
        command
    };
    let target = format!("--gateway-url wss://127.0.0.1:{port}/live/v1/ws");

    let distrusted = finish(&mut in_home(&format!("auction {target}"))).await;
    assert!(distrusted.code == Some(2) && distrusted.stderr.contains("certificate"), "{}", distrusted.stderr);

    let job = format!(
        "reconnect {target} --ca-file cert.pem --shards 2 --run-id pair --watchers 21 --poll-percent 20 --lots 2 \
         --bid-rate 10 --seconds 3 {LENIENT} {LENIENT_SCREENS}"
    );
    let pods = ["0", "1"].map(|index| Running::start(in_home(&job).env("JOB_COMPLETION_INDEX", index)));
    for (index, pod) in pods.into_iter().enumerate() {
        let pod = pod.finished().await;
        assert_eq!(sound_report(&pod)["requests"]["bids"]["planned"], 15);
        std::fs::write(home.path().join(format!("{index}.log")), pod.stderr + &pod.stdout).unwrap();
    }

    let whole = sound_report(&finish(&mut in_home("merge 0.log 1.log --json - --html whole.html")).await);
    assert_eq!((&whole["requests"]["bids"]["planned"], &whole["crowd"]["watchers"]), (&30.into(), &21.into()));
    assert_eq!(samples(&whole, "recovery"), 21);
    assert!(["websocket", "sse", "poll"].iter().all(|group| samples(&whole, &format!("bid_to_screen_{group}")) > 0));
    assert!(std::fs::read_to_string(home.path().join("whole.html")).unwrap().contains("<svg"));

    for (files, code, cause) in [("0.log", 3, "no report from shards [1]"), ("0.log 0.log", 2, "given twice")] {
        let merged = finish(&mut in_home(&format!("merge {files}"))).await;
        assert!(merged.code == Some(code) && (merged.stdout + &merged.stderr).contains(cause), "{files}");
    }
}
