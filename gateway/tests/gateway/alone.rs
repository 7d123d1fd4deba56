//! Runs the example of `docs/gateway-alone.md` as it is written there.

use outcry_local::find_program;
use outcry_shared::service::redis::PUBLISH_SCRIPT;

use crate::support::*;

fn blocks(language: &str) -> Vec<&'static str> {
    let page = include_str!("../../../docs/gateway-alone.md");
    page.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[tokio::test]
async fn a_site_with_its_own_back_end_can_follow_the_page() {
    let script = blocks("lua")[0];
    assert_eq!(script, PUBLISH_SCRIPT, "the page's script is not the bid API's");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("publish.lua"), script).unwrap();
    let (redis, gateway, _) = stack(&["--jwt-secret", SECRET]).await;
    let mut watcher = Watcher::sse(gateway.get("/v1/sse?auctions=lot-7").bearer_auth(token("buyer-42", 600))).await;
    watcher.until_type("authenticated").await;

    let programs = find_program("redis-cli").unwrap().with_file_name("");
    let mut commands = blocks("sh");
    commands.retain(|command| command.starts_with("redis-cli"));
    for (command, kind) in commands.iter().zip(["auction", "standing"]) {
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-ec", command]).current_dir(&folder);
        shell.env("PATH", &programs).env("OUTCRY_REDIS_URL", redis.url().replace("://:", "://default:"));
        let output = shell.output().await.unwrap();
        assert_eq!(output.stdout, b"1\n", "{output:?}");
        let message = watcher.until_type(kind).await;
        assert_eq!(message, serde_json::from_str::<serde_json::Value>(command.split('\'').nth(1).unwrap()).unwrap());
    }
    assert_eq!(commands.len(), 2);
}
