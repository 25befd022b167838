//! An HTTP server on loopback, for the mocks of each service to build on.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use percent_encoding::percent_decode_str;
use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Received {
    pub method: String,
    /// Still encoded, and without the query.
    pub path: String,
    /// Decoded.
    pub query: BTreeMap<String, String>,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// The body, where it is not text.
    pub bytes: Vec<u8>,
}

pub enum Answer {
    Reply {
        status: u16,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    },
    /// Closes the connection without a word.
    HangUp,
    /// Says nothing until the client gives up.
    Stall,
}

/// Stops listening when dropped.
pub struct Mock {
    address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
    stopped: Arc<AtomicBool>,
}

impl Mock {
    /// Each connection gets a thread, and one exchange.
    pub fn start(answer: impl Fn(&Received) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            address: listener.local_addr().unwrap(),
            received: Arc::default(),
            stopped: Arc::default(),
        };
        let (answer, received, stopped) = (Arc::new(answer), mock.received.clone(), mock.stopped.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let (answer, received) = (answer.clone(), received.clone());
                thread::spawn(move || {
                    let Some(request) = read_request(&mut stream) else { return };
                    received.lock().unwrap().push(request.clone());
                    // The client may have been killed by now.
                    let _ = answer(&request).send(stream);
                });
            }
        });
        mock
    }

    /// Without a slash at the end.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

impl Answer {
    pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::Reply { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::bytes(status, body.to_string()).header("Content-Type", "application/json")
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        if let Self::Reply { headers, .. } = &mut self {
            headers.push((name.to_owned(), value.to_string()));
        }
        self
    }

    fn send(self, mut stream: TcpStream) -> std::io::Result<()> {
        match self {
            Self::HangUp => Ok(()),
            Self::Stall => stream.read_to_end(&mut Vec::new()).map(drop),
            Self::Reply { status, headers, body } => {
                let headers: String =
                    headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
                let length = body.len();
                let head = format!(
                    "HTTP/1.1 {status} X\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n"
                );
                stream.write_all(&[head.as_bytes(), &body].concat())
            }
        }
    }
}

/// `None` if the client went away first.
fn read_request(stream: &mut TcpStream) -> Option<Received> {
    let (mut bytes, mut chunk) = (Vec::new(), [0; 1 << 16]);
    loop {
        let count = stream.read(&mut chunk).ok().filter(|&count| count > 0)?;
        bytes.extend_from_slice(&chunk[..count]);
        let mut slots = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Request::new(&mut slots);
        let httparse::Status::Complete(start) = head.parse(&bytes).ok()? else { continue };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let headers: BTreeMap<_, _> =
            head.headers.iter().map(|header| (header.name.to_lowercase(), text(header.value))).collect();
        if bytes.len() - start
            < headers.get("content-length").map_or(Some(0), |header| header.parse().ok())?
        {
            continue;
        }
        let (path, query) = head.path?.split_once('?').unwrap_or((head.path?, ""));
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        return Some(Received {
            bytes: bytes[start..].to_vec(),
            method: head.method?.to_owned(),
            path: path.to_owned(),
            query: pairs.map(|(name, value)| (decode(name), decode(value))).collect(),
            headers,
            body: text(&bytes[start..]),
        });
    }
}
