use outcry_local::Signal;
use outcry_local::testing::free_port;
use serde_json::json;
use tempfile::tempdir;

use crate::harness::{Dev, all_end, finish, outcry};

#[tokio::test]
async fn bids_and_tokens_survive_ctrl_c_and_kill_9_and_no_process_does() {
    let data = tempdir().unwrap();
    let mut dev = Dev::start(data.path(), "--no-bidders").await;
    let mut tokens = Vec::new();
    for subject in ["one", "two"] {
        tokens.push(finish(outcry(&format!("token --subject {subject} --data-dir")).arg(data.path())).await.stdout);
    }

    for (token, amount, signal, code) in
        [(&tokens[0], 2000, Signal::INT, Some(0)), (&tokens[1], 3000, Signal::KILL, None)]
    {
        let placed = dev.post("/v1/auctions/practice/bids", token.trim(), json!({ "amount": amount })).await;
        let family = dev.process.descendants();
        dev.process.signal(signal);
        assert_eq!(dev.process.finished().await.code, code);

        // The next start does not wait for the last one's servers to be gone.
        dev = Dev::start(data.path(), "--no-bidders").await;
        assert_eq!(dev.get("/v1/auctions/practice?view=state").await, placed["auction"]);
        all_end(&family).await;
    }
}

#[tokio::test]
async fn a_directory_in_use_and_a_taken_port_are_named() {
    let (data, other) = (tempdir().unwrap(), tempdir().unwrap());
    let dev = Dev::start(data.path(), "--lots 0").await;

    let twin = finish(outcry(&format!("dev --port {} --data-dir", free_port())).arg(data.path())).await;
    assert_eq!(twin.code, Some(1));
    assert!(twin.stderr.contains("another `outcry dev` is using"), "{}", twin.stderr);

    let neighbour = finish(outcry(&format!("dev --port {} --data-dir", dev.port)).arg(other.path())).await;
    assert_eq!(neighbour.code, Some(1));
    assert!(neighbour.stderr.contains(&format!("port {} is not free", dev.port)), "{}", neighbour.stderr);

    assert_eq!(dev.get("/v1/auctions").await["items"], json!([]));
}
