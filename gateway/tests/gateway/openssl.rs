//! OpenSSL as the client, since rustls on both sides could agree on a mistake.

use std::process::Stdio;

use outcry_local::{Certificate, find_program, testing::DEADLINE};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
    time::timeout,
};

use crate::support::*;

const STREAM: &str = "GET /v1/sse?auctions=a HTTP/1.1\r\nHost: gateway\r\n\r\n";
const TIME: &str = "GET /v1/time HTTP/1.1\r\nHost: gateway\r\nConnection: close\r\n\r\n";

/// `openssl s_client`, which also prints each TLS message that passes.
struct OpenSsl(Child);

impl OpenSsl {
    fn connect(gateway: &Gateway, certificate: &Certificate, flags: &str) -> Self {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "exec \"$@\" 2>&1", "sh"]).arg(find_program("openssl").unwrap());
        command.args([
            "s_client",
            "-msg",
            "-verify_return_error",
            "-CAfile",
            "certificate.pem",
            "-alpn",
            "h2,http/1.1",
        ]);
        command.args(["-connect", &gateway.address.to_string()]).args(flags.split_whitespace());
        command.current_dir(certificate.folder()).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        Self(command.spawn().unwrap())
    }

    /// Types `input`, and gives what is printed up to `wanted`.
    async fn ask(&mut self, input: &str, wanted: &str) -> String {
        _ = self.0.stdin.as_mut().unwrap().write_all(input.as_bytes()).await;
        let mut output = Vec::new();
        while !String::from_utf8_lossy(&output).contains(wanted) {
            let read = timeout(DEADLINE, self.0.stdout.as_mut().unwrap().read_buf(&mut output)).await;
            assert!(read.is_ok_and(|it| it.unwrap() > 0), "no {wanted:?} in {}", String::from_utf8_lossy(&output));
        }
        String::from_utf8_lossy(&output).into_owned()
    }
}

#[tokio::test]
async fn every_cipher_carries_a_stream_with_either_kind_of_key() {
    let certificate = Certificate::new().unwrap();
    let tls13 = ["TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"];
    let tls12 = ["AES128-GCM-SHA256", "AES256-GCM-SHA384", "CHACHA20-POLY1305"];
    for (kind, new_key) in [("ECDSA", "ec -pkeyopt ec_paramgen_curve:P-384"), ("RSA", "rsa:2048")] {
        let request =
            format!("req -x509 -newkey {new_key} -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem");
        let mut openssl = Command::new(find_program("openssl").unwrap());
        openssl.args(request.split(' ')).args(["-addext", "subjectAltName=DNS:localhost"]);
        assert!(openssl.current_dir(certificate.folder()).output().await.unwrap().status.success());
        let (_redis, gateway, publisher) = stack(&certificate.flags().each_ref().map(String::as_str)).await;
        let mut state = lot("a", 1);
        state["padding"] = json!("x".repeat(16_200));
        publisher.publish(&state).await;

        let tls13 = tls13.map(|name| ("-record_padding 300 -ciphersuites", name.to_owned()));
        let tls12 = tls12.map(|name| ("-tls1_2 -cipher", format!("ECDHE-{kind}-{name}")));
        for (flags, cipher) in tls13.into_iter().chain(tls12) {
            let mut client = OpenSsl::connect(&gateway, &certificate, &format!("-max_send_frag 512 {flags} {cipher}"));
            let request = STREAM.replace("Host", &format!("Cookie: {}\r\nHost", "c".repeat(3_000)));
            let output = client.ask(&request, r#""version":1"#).await;
            assert!(output.contains(&format!("Cipher is {cipher}")) && output.contains("ALPN protocol: http/1.1"));
        }
    }
}

#[tokio::test]
async fn keys_are_updated_both_ways_before_and_during_a_stream() {
    let (_redis, gateway, publisher, certificate) = tls_stack(&[]).await;
    let mut client = OpenSsl::connect(&gateway, &certificate, "");
    let ours = "<<< TLS 1.3, Handshake [length 0005], KeyUpdate";
    client.ask("K\n", "KEYUPDATE").await;
    assert!(client.ask(STREAM, "unknown_id").await.contains(ours));
    for (version, command) in [(1, "K\n"), (2, "k\n"), (3, "K\n")] {
        client.ask(command, ">>> TLS 1.3, Handshake [length 0005], KeyUpdate").await;
        // The update and the state race each other, so the answer to the update may follow the state.
        let (mut next, mut output) = (100 * version, String::new());
        while output.is_empty() || command == "K\n" && !output.contains(ours) {
            next += 1;
            publisher.publish(&lot("a", next)).await;
            output += &client.ask("", &format!(r#""version":{next}"#)).await;
        }
        assert_eq!(output.contains(ours), command == "K\n");
    }
}

#[tokio::test]
async fn a_session_resumes_and_ends_with_close_notify_in_both_versions() {
    let (_redis, gateway, _, certificate) = tls_stack(&[]).await;
    for version in ["-tls1_3", "-tls1_2"] {
        for (flag, outcome) in [("-sess_out", "New, TLS"), ("-sess_in", "Reused, TLS")] {
            let mut client = OpenSsl::connect(&gateway, &certificate, &format!("{version} {flag} session.pem"));
            let output = client.ask(TIME, "\nclosed").await;
            assert!(output.contains(outcome) && output.contains(r#"{"now":"#), "{output}");
            assert!(output.lines().any(|line| line.starts_with("<<<") && line.ends_with("close_notify")), "{output}");
        }
    }
}

#[tokio::test]
async fn old_versions_weak_ciphers_and_renegotiation_are_refused() {
    let (_redis, gateway, _, certificate) = tls_stack(&[]).await;
    for flags in ["-tls1_1 -cipher ALL:@SECLEVEL=0", "-tls1_2 -cipher ALL:!AESGCM:!CHACHA20"] {
        OpenSsl::connect(&gateway, &certificate, flags).ask("", "SSL alert number").await;
    }
    let mut client = OpenSsl::connect(&gateway, &certificate, "-tls1_2");
    client.ask(STREAM, "hello").await;
    client.ask("R\n", "fatal unexpected_message").await;
}
