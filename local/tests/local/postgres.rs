use std::os::unix::fs::PermissionsExt;

use outcry_local::Postgres;
use outcry_local::testing::Database;

async fn text(postgres: &Postgres, query: &str) -> String {
    postgres.connect().await.unwrap().query_one(query, &[]).await.unwrap().get(0)
}

#[tokio::test]
async fn data_survives_a_kill_and_a_new_owner_inside_a_private_directory() {
    let like_roots_home = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&like_roots_home, PermissionsExt::from_mode(0o700)).unwrap();
    let directory = like_roots_home.path().join("my data");

    let mut postgres = Postgres::start(&directory).await.unwrap();
    assert_eq!(text(&postgres, "SHOW fsync").await, "on");
    let session = postgres.connect().await.unwrap();
    session.batch_execute("CREATE TABLE kept AS SELECT 'still here' AS note").await.unwrap();
    let (url, pid) = (postgres.url(), postgres.pid());

    postgres.kill();
    postgres.restart().await.unwrap();
    assert_eq!(postgres.url(), url);
    assert_ne!(postgres.pid(), pid);
    assert_eq!(text(&postgres, "SELECT note FROM kept").await, "still here");

    // The first owner is still there, as an orphan would be.
    let successor = Postgres::start(&directory).await.unwrap();
    assert_eq!(text(&successor, "SELECT note FROM kept").await, "still here");
    assert!(!postgres.process().is_running());
}

#[tokio::test]
async fn each_test_database_is_empty_and_needs_the_password() {
    let (first, second) = tokio::join!(Database::create(), Database::create());
    for database in [&first, &second] {
        database.connect().await.batch_execute("CREATE TABLE mine ()").await.unwrap();
    }
    let guessed = format!("postgres://outcry:guess@{}/postgres", first.address());
    let refusal = tokio_postgres::connect(&guessed, tokio_postgres::NoTls).await.err().unwrap();
    assert_eq!(refusal.code(), Some(&tokio_postgres::error::SqlState::INVALID_PASSWORD));
}
