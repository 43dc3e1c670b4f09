//! What a worker and its parent say to each other. Both are the same build, so this needs no version.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use strum::{EnumCount, VariantArray};
use waveport_ir::Stage;

/// A kind of work. It is timed, and takes the blame for a crash or a hang.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, EnumCount, VariantArray, strum::IntoStaticStr)]
pub enum Step {
    #[strum(serialize = "parse: lexer")]
    Lex,
    #[strum(serialize = "parse: fixes")]
    Fix,
    #[strum(serialize = "parse: precompiled headers")]
    Precompile,
    #[strum(serialize = "parse: libclang")]
    Libclang,
    #[strum(serialize = "parse: facts")]
    Facts,
    #[strum(serialize = "graph")]
    Graph,
    #[strum(serialize = "lowering")]
    Lower,
    #[strum(serialize = "codegen-and-jit: clang")]
    Clang,
    #[strum(serialize = "codegen-and-jit: hazards")]
    Hazards,
    #[strum(serialize = "codegen-and-jit: optimiser")]
    Optimise,
    #[strum(serialize = "codegen-and-jit: back end")]
    BackEnd,
    #[strum(serialize = "codegen-and-jit: lld")]
    Link,
    #[strum(serialize = "codegen-and-jit: NVRTC")]
    Nvrtc,
    #[strum(serialize = "build-instruction")]
    Instruct,
    #[strum(serialize = "cache")]
    Cache,
    #[strum(serialize = "writing")]
    Write,
}

/// A point on a unit's way. Each comes at most once, in order, and from the cache all come at once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Milestone {
    /// The stage is complete. One that fails is not announced.
    Stage(Stage),
    /// The pass of this name has run. The manifest's remarks say what came of it.
    Pass(String),
    /// The unit is finished, or has failed.
    End,
}

/// How far a worker is with its job.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Event {
    Began(Step),
    Ended(Step),
    /// Whether it now waits for another process, which is under limits of its own.
    Waits(bool),
    /// clang has made progress with a unit.
    ReadOn,
    StoppedReading,
    BorrowedCore,
    ReturnedCore,
}

#[derive(Serialize, Deserialize)]
pub enum ToParent {
    Event(Event),
    Reached(Milestone),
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
