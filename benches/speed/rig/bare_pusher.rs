//! The least that a push can cost: one frame for each event, and one blocking write of it to each socket.
//!
//! It speaks just enough HTTP for the client that measures the servers.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use serde::Deserialize;
use serde_json::value::RawValue;

const OPENED: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
const ACTIVE: &str = r#"{"jsonrpc":"2.0","method":"notifications/events/active"}"#;
const ACCEPTED: &str = "HTTP/1.1 202 Accepted\r\ncontent-length: 13\r\n\r\n{\"events\":[]}";
/// As long as ours.
const CURSOR: &str = "c1_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

#[derive(Deserialize)]
struct Event<'a> {
    id: &'a str,
    name: &'a str,
    data: &'a RawValue,
}

pub fn serve() -> anyhow::Result<()> {
    let for_agents = TcpListener::bind("127.0.0.1:0")?;
    let for_publishers = TcpListener::bind("127.0.0.1:0")?;
    for listener in [&for_agents, &for_publishers] {
        println!("http://{}", listener.local_addr()?);
    }
    let (opened, newcomers) = mpsc::channel();
    std::thread::spawn(move || open_streams(&for_agents, &opened));
    let mut streams = Vec::<TcpStream>::new();
    for publisher in for_publishers.incoming() {
        let mut publisher = BufReader::new(publisher?);
        while let Some(batch) = next_body(&mut publisher)? {
            streams.extend(newcomers.try_iter());
            for event in serde_json::from_slice::<Vec<Event>>(&batch)? {
                let frame = event.frame();
                for stream in &mut streams {
                    stream.write_all(frame.as_bytes())?;
                }
            }
            publisher.get_mut().write_all(ACCEPTED.as_bytes())?;
        }
    }
    Ok(())
}

fn open_streams(listener: &TcpListener, opened: &mpsc::Sender<TcpStream>) -> anyhow::Result<()> {
    for socket in listener.incoming() {
        let mut socket = socket?;
        socket.set_nodelay(true)?;
        next_body(&mut BufReader::new(&socket))?;
        // Before it is confirmed, so that it misses no event.
        opened.send(socket.try_clone()?)?;
        socket.write_all(format!("{OPENED}{}", chunk(ACTIVE)).as_bytes())?;
    }
    Ok(())
}

/// `None` when the client has hung up.
fn next_body(socket: &mut impl BufRead) -> anyhow::Result<Option<Vec<u8>>> {
    let (mut body, mut line) = (Vec::new(), String::new());
    while socket.read_line(&mut line)? > 0 {
        if line == "\r\n" {
            socket.read_exact(&mut body)?;
            return Ok(Some(body));
        }
        if let Some(length) = line.strip_prefix("content-length:") {
            body.resize(length.trim().parse()?, 0);
        }
        line.clear();
    }
    Ok(None)
}

impl Event<'_> {
    fn frame(&self) -> String {
        let Self { id, name, data } = self;
        chunk(&format!(
            r#"{{"jsonrpc":"2.0","method":"notifications/events/event","params":{{"eventId":"{id}","name":"{name}","timestamp":"2026-01-01T00:00:00.000Z","data":{data},"cursor":"{CURSOR}","_meta":{{"io.modelcontextprotocol/subscriptionId":1}}}}}}"#
        ))
    }
}

fn chunk(message: &str) -> String {
    let frame = format!("data: {message}\n\n");
    format!("{:X}\r\n{frame}\r\n", frame.len())
}
