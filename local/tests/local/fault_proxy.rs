use std::time::Duration;

use outcry_local::testing::{FaultProxy, eventually};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

async fn proxied_echo() -> (FaultProxy, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = FaultProxy::start(listener.local_addr().unwrap()).await;
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (mut from, mut to) = stream.into_split();
            tokio::spawn(async move { tokio::io::copy(&mut from, &mut to).await });
        }
    });
    let client = connect(&proxy).await.unwrap();
    (proxy, client)
}

async fn connect(proxy: &FaultProxy) -> std::io::Result<TcpStream> {
    let mut client = TcpStream::connect(proxy.address()).await?;
    client.write_u8(1).await?;
    assert_eq!(client.read_u8().await?, 1);
    Ok(client)
}

async fn stays_quiet(client: &mut TcpStream) -> bool {
    client.write_u8(2).await.unwrap();
    tokio::time::timeout(Duration::from_millis(100), client.read_u8()).await.is_err()
}

#[tokio::test]
async fn silence_and_holding_delay_bytes_until_healed() {
    let (proxy, mut client) = proxied_echo().await;
    for fault in [FaultProxy::go_silent, FaultProxy::hold_replies] {
        fault(&proxy);
        assert!(stays_quiet(&mut client).await);
        proxy.heal();
        assert_eq!(client.read_u8().await.unwrap(), 2);
    }
}

#[tokio::test]
async fn dropped_replies_never_arrive() {
    let (proxy, mut client) = proxied_echo().await;
    proxy.drop_replies();
    client.write_u8(2).await.unwrap();
    eventually("the reply is dropped", async || proxy.dropped_bytes() == 1).await;
    proxy.heal();
    client.write_u8(3).await.unwrap();
    assert_eq!(client.read_u8().await.unwrap(), 3);
}

#[tokio::test]
async fn stranding_and_cutting_spare_new_connections_and_refusing_does_not() {
    let (proxy, mut client) = proxied_echo().await;
    proxy.strand();
    assert!(stays_quiet(&mut client).await);
    connect(&proxy).await.unwrap();

    proxy.cut();
    assert!(client.read_u8().await.is_err());
    connect(&proxy).await.unwrap();

    proxy.refuse();
    assert!(connect(&proxy).await.is_err());
    proxy.heal();
    connect(&proxy).await.unwrap();
}
