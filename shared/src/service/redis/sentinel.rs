//! Asks the sentinels who the primary is, and goes on asking: a deposed primary may stay up and say nothing.

use std::collections::HashMap;

use anyhow::Context;
use futures::future::join_all;
use redis::{AsyncConnectionConfig, aio::MultiplexedConnection};

use super::{
    CHECK_EVERY,
    address::{Node, SentinelGroup},
    connect::Connector,
};

/// A connection to each sentinel that answered last time.
type Sentinels = Vec<Option<MultiplexedConnection>>;

impl Connector {
    pub async fn find_primary(&self, group: &SentinelGroup) -> anyhow::Result<Node> {
        self.ask_all(group, &mut vec![None; self.url.nodes.len()]).await
    }

    /// Returns once the sentinels name a primary other than `current`; never, without Sentinel.
    pub async fn primary_moved(&self, current: Node) {
        let Some(group) = &self.url.sentinel else { return std::future::pending().await };
        let mut sentinels = vec![None; self.url.nodes.len()];
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            if self.ask_all(group, &mut sentinels).await.is_ok_and(|primary| primary != current) {
                return;
            }
        }
    }

    /// A sentinel that was cut off still names the old primary, so the highest epoch wins.
    async fn ask_all(&self, group: &SentinelGroup, sentinels: &mut Sentinels) -> anyhow::Result<Node> {
        let answers = join_all(self.url.nodes.iter().zip(sentinels).map(|(node, kept)| self.ask(group, node, kept)));
        let newest = answers.await.into_iter().max_by_key(|answer| answer.as_ref().ok().map(|(epoch, _)| *epoch));
        Ok(newest.context("no sentinel is listed")?.context("no sentinel names a primary")?.1)
    }

    async fn ask(
        &self,
        group: &SentinelGroup,
        sentinel: &Node,
        kept: &mut Option<MultiplexedConnection>,
    ) -> anyhow::Result<(u64, Node)> {
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => self.open(sentinel, &group.login, 0, AsyncConnectionConfig::new()).await?,
        };
        let (details, (host, port)): (HashMap<String, String>, (String, u16)) = redis::pipe()
            .add_command(redis::cmd("SENTINEL").arg("MASTER").arg(&group.name).clone())
            .add_command(redis::cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(&group.name).clone())
            .query_async(&mut connection)
            .await?;
        *kept = Some(connection);
        Ok((details.get("config-epoch").context("the sentinel gave no epoch")?.parse()?, Node { host, port }))
    }
}
