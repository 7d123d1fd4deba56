//! The floor: a loop that calls `send()` once for each watcher and each event, and does nothing else.

use std::{
    collections::HashMap,
    io::Write,
    net::{TcpListener, TcpStream},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio_tungstenite::tungstenite::{
    self, WebSocket,
    handshake::server::Request,
    protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    },
};

type Watchers = Arc<Mutex<Vec<Arc<TcpStream>>>>;

pub fn serve(port: u16) -> anyhow::Result<()> {
    let listener = TcpListener::bind(("127.0.0.1", port))?;
    let mut lots = HashMap::<String, Watchers>::new();
    for stream in listener.incoming() {
        let (stream, mut path) = (stream?, String::new());
        stream.set_nodelay(true)?;
        let note_path = |request: &Request, response| {
            request.uri().path().clone_into(&mut path);
            Ok(response)
        };
        let Ok(socket) = tungstenite::accept_hdr(stream, note_path) else { continue };
        if let Some(id) = path.strip_prefix("/publish/") {
            let watchers = lots.entry(id.to_owned()).or_default().clone();
            std::thread::spawn(move || forward(socket, &watchers));
        } else if let Some(ids) = path.strip_prefix("/watch/") {
            let stream = Arc::new(socket.into_inner());
            ids.split(',').for_each(|id| lots.entry(id.to_owned()).or_default().lock().push(stream.clone()));
        }
    }
    Ok(())
}

fn forward(mut publisher: WebSocket<TcpStream>, watchers: &Watchers) -> anyhow::Result<()> {
    loop {
        let mut frame = Vec::new();
        Frame::message(publisher.read()?.into_data(), OpCode::Data(Data::Text), true).format(&mut frame)?;
        for stream in watchers.lock().iter() {
            (&**stream).write_all(&frame)?;
        }
    }
}
