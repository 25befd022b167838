//! Reads a request's body, within limits of size and time.

use std::io::Read;
use std::time::{Duration, Instant};

use axum::body::{Body, BodyDataStream, Bytes};
use futures_util::StreamExt;
use hound_ingest::unpack::{ReadWith, Stream};
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::error::{ApiError, Code};

/// Each this many bytes buy the client another second.
const SLOWEST_BYTES_A_SECOND: f64 = 16_384.0;

pub struct Intake {
    stream: BodyDataStream,
    patience: Duration,
    waited: Duration,
    received: usize,
}

impl Intake {
    pub fn new(body: Body, patience: Duration) -> Self {
        Self { stream: body.into_data_stream(), patience, waited: Duration::ZERO, received: 0 }
    }

    async fn next(&mut self) -> Result<Option<Bytes>, ApiError> {
        let earned = self.patience + Duration::from_secs_f64(self.received as f64 / SLOWEST_BYTES_A_SECOND);
        let start = Instant::now();
        let next = timeout(earned.saturating_sub(self.waited).min(self.patience), self.stream.next()).await;
        self.waited += start.elapsed();
        let next = next.map_err(|_| Code::RequestTimeout.because("the body arrives too slowly"))?;
        let chunk = next.transpose().map_err(|_| Code::InvalidRequest.because("the body broke off"))?;
        self.received += chunk.as_ref().map_or(0, Bytes::len);
        Ok(chunk)
    }

    /// The whole body, or else a start that is longer than `most`.
    pub async fn head(&mut self, most: usize) -> Result<Vec<u8>, ApiError> {
        let mut head = Vec::new();
        while head.len() <= most
            && let Some(chunk) = self.next().await?
        {
            head.extend_from_slice(&chunk);
        }
        Ok(head)
    }

    /// Sends `head` and the rest to a [`pipe`], and gives their hash; `None` if they are more than `most` bytes.
    pub async fn pump(
        mut self,
        head: Vec<u8>,
        pipe: mpsc::Sender<Bytes>,
        most: usize,
    ) -> Result<Option<String>, ApiError> {
        let (mut hasher, mut next) = (Sha256::new(), Some(Bytes::from(head)));
        while let Some(chunk) = next {
            if self.received > most {
                return Ok(None);
            }
            hasher.update(&chunk);
            // A reader that has seen enough says why itself.
            let _ = pipe.send(chunk).await;
            next = self.next().await?;
        }
        Ok(Some(hex::encode(hasher.finalize())))
    }
}

/// From a request to a thread that may block.
pub fn pipe() -> (mpsc::Sender<Bytes>, Stream) {
    let ((sender, mut receiver), mut rest) = (mpsc::channel(4), Bytes::new());
    let reader = ReadWith(move |buffer: &mut [u8]| {
        while rest.is_empty() {
            let Some(chunk) = receiver.blocking_recv() else { return Ok(0) };
            rest = chunk;
        }
        (&*rest.split_to(rest.len().min(buffer.len()))).read(buffer)
    });
    (sender, Box::new(reader))
}
