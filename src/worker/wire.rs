//! What a worker and its parent say to each other. Both are the same build, so this needs no version.

use crate::Milestone;
use crate::timings::Step;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

/// How far a worker is with its job.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Event {
    Began(Step),
    Ended(Step),
    /// Whether it now waits for another process, which is under limits of its own.
    Waits(bool),
}

#[derive(Serialize, Deserialize)]
pub enum ToWorker {
    Job(ByteBuf),
    /// Answers `BorrowCore`.
    Lent(bool),
}

#[derive(Serialize, Deserialize)]
pub enum ToParent {
    Event(Event),
    Reached(Milestone),
    BorrowCore,
    ReturnCore,
    Done(ByteBuf),
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let bytes = rmp_serde::to_vec(message).map_err(io::Error::other)?;
    socket.write_all(&[&bytes.len().to_ne_bytes()[..], &bytes].concat())
}

/// Keeps what has arrived of a message across reads that time out.
#[derive(Default)]
pub struct Inbox(Vec<u8>);

impl Inbox {
    pub fn receive<T: DeserializeOwned>(&mut self, socket: &UnixStream) -> io::Result<T> {
        const HEADER: usize = size_of::<usize>();
        self.fill(socket, HEADER)?;
        let length = self.0.first_chunk().copied().map_or(0, usize::from_ne_bytes);
        self.fill(socket, HEADER.saturating_add(length))?;
        rmp_serde::from_slice(&std::mem::take(&mut self.0)[HEADER..]).map_err(io::Error::other)
    }

    fn fill(&mut self, socket: &UnixStream, length: usize) -> io::Result<()> {
        socket.take(length.saturating_sub(self.0.len()) as u64).read_to_end(&mut self.0)?;
        if self.0.len() < length { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}
