//! A fresh database for each test, all on one server.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU32, Ordering};

use tokio::sync::OnceCell;
use tokio_postgres::Client;

use crate::Postgres;

/// Never dropped: its watchdog stops it and deletes its files when the test binary exits.
static SERVER: OnceCell<Postgres> = OnceCell::const_new();
static CREATED: AtomicU32 = AtomicU32::new(0);

/// An empty database on the test binary's shared server. To restart a server, use [`Postgres::temporary`].
#[derive(Clone, Debug)]
pub struct Database {
    server: &'static Postgres,
    name: String,
}

impl Database {
    pub async fn create() -> Self {
        let server = SERVER.get_or_try_init(Postgres::temporary).await.expect("a throwaway Postgres");
        let name = format!("test_{}", CREATED.fetch_add(1, Ordering::Relaxed));
        let session = server.connect().await.expect("a session on the throwaway Postgres");
        session.batch_execute(&format!("CREATE DATABASE {name} TEMPLATE template0")).await.expect("a new database");
        Self { server, name }
    }

    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    pub fn url(&self) -> String {
        self.url_via(self.address())
    }

    /// The URL when the server is reached at `address`, such as a proxy's.
    pub fn url_via(&self, address: SocketAddr) -> String {
        self.server.url_via(address, &self.name)
    }

    pub async fn connect(&self) -> Client {
        crate::postgres::connect(&self.url()).await.expect("a session on the test's database")
    }
}
