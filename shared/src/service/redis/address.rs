//! Reads `--redis-url`.

use std::{fmt, str::FromStr};

use anyhow::{Context, bail, ensure};
use url::Url;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub host: String,
    pub port: u16,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct SentinelGroup {
    pub name: String,
    pub login: Login,
}

/// Where Redis is and how to log in. It displays without the passwords.
#[derive(Clone, PartialEq, Eq)]
pub struct RedisUrl {
    /// The server, some nodes of a Cluster, or the sentinels.
    pub(super) nodes: Vec<Node>,
    pub(super) tls: bool,
    pub(super) login: Login,
    pub(super) database: i64,
    pub(super) sentinel: Option<SentinelGroup>,
}

/// Errors never quote the URL, which may hold a password.
impl FromStr for RedisUrl {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (scheme, rest) = text.trim().split_once("://").context("it must start with redis:// or rediss://")?;
        let (tls, sentinel) = match scheme.to_ascii_lowercase().as_str() {
            "redis" | "valkey" => (false, false),
            "rediss" | "valkeys" => (true, false),
            "redis+sentinel" => (false, true),
            "rediss+sentinel" => (true, true),
            _ => bail!("its scheme must be redis, rediss, redis+sentinel or rediss+sentinel"),
        };
        // A URL has one host, so the list is cut out and each part is parsed as a URL of its own.
        let (authority, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        const BAD_HOST: &str = "a host or port is malformed (write / ? and # in a password as %2F %3F and %23)";
        let node = |host: &str| {
            let url = Url::parse(&format!("redis://{}", host.trim())).ok()?;
            let host = url.host_str()?.trim_matches(['[', ']']).to_owned();
            Some(Node { host, port: url.port().unwrap_or(if sentinel { 26379 } else { 6379 }) })
        };
        let nodes = hosts.split(',').map(node).collect::<Option<_>>().context(BAD_HOST)?;
        let url = Url::parse(&format!("redis://{login}@host{tail}")).ok().filter(Url::has_host).context(BAD_HOST)?;

        let mut path = url.path().split('/').filter(|segment| !segment.is_empty());
        let sentinel = if sentinel {
            let name = path.next().and_then(decoded).context("a Sentinel URL ends with the primary's name")?;
            let parameter = |key| url.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned());
            let login = Login { user: parameter("sentinel_user"), password: parameter("sentinel_password") };
            Some(SentinelGroup { name, login })
        } else {
            None
        };
        let database = path.next().map_or(Some(0), |number| number.parse().ok());
        let database = database.context("its path must be a database number")?;
        ensure!(path.next().is_none(), "its path has more after the database number");
        let login = Login { user: decoded(url.username()), password: url.password().and_then(decoded) };
        Ok(Self { nodes, tls, login, database, sentinel })
    }
}

fn decoded(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned())
}

impl fmt::Display for RedisUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes: Vec<_> = self.nodes.iter().map(|node| format!("{}:{}", node.host, node.port)).collect();
        f.write_str(&nodes.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> RedisUrl {
        text.parse().unwrap()
    }

    #[test]
    fn reads_a_login_tls_and_a_database() {
        let url = parse(" REDISS://app:p%40ss,w@rd@cache.example.com/3\n");
        assert_eq!((url.tls, url.database, url.to_string().as_str()), (true, 3, "cache.example.com:6379"));
        assert_eq!((url.login.user.unwrap(), url.login.password.unwrap()), ("app".into(), "p@ss,w@rd".into()));
        assert_eq!(parse("redis://:secret@h").login.user, None);
    }

    #[test]
    fn reads_lists_of_nodes() {
        assert_eq!(parse("redis://a:7000, b,[::1]:7002").to_string(), "a:7000,b:6379,::1:7002");
        let url = parse("redis+sentinel://:data@a,b:5000/main/1?sentinel_password=watch");
        assert_eq!((url.to_string().as_str(), url.database), ("a:26379,b:5000", 1));
        let group = url.sentinel.unwrap();
        assert_eq!((group.name, group.login.password.unwrap()), ("main".into(), "watch".into()));
    }

    #[test]
    fn a_bad_url_is_refused_without_showing_its_password() {
        for (text, cause) in [
            ("localhost:6379", "must start with"),
            ("http://:hunter2@h", "scheme"),
            ("redis://:hunter2/x@h", "malformed"),
            ("redis://:hunter2@h/zero", "database number"),
            ("redis+sentinel://:hunter2@h", "primary's name"),
        ] {
            let error = format!("{:#}", text.parse::<RedisUrl>().err().unwrap());
            assert!(error.contains(cause) && !error.contains("hunter2"), "{text}: {error}");
        }
    }
}
