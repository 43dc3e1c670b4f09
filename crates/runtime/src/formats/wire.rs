//! What this crate and `waveport cpu-device` say to each other, over the child's standard input and output.
//!
//! A message is a line of JSON, a 64-bit length, and that many bytes of data. Each request has one reply.

use crate::DeviceInfo;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

/// The command's name. Its one argument is [`VERSION`].
pub const COMMAND: &str = "cpu-device";
/// An application outlives the compiler that it was built beside, so the program must go on serving old versions.
pub const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// The first request. The reply is [`Reply::Device`].
    Start {
        architecture: String,
    },
    /// The reply is the address.
    Allocate {
        bytes: u64,
    },
    Free {
        address: u64,
    },
    Zero {
        address: u64,
        bytes: u64,
    },
    /// The request's data.
    Write {
        address: u64,
    },
    /// Into the reply's data.
    Read {
        address: u64,
        bytes: u64,
    },
    /// `file` is a port within an output folder. The reply is the module's number.
    Load {
        folder: PathBuf,
        file: String,
    },
    /// The reply is its number, its most threads and its static shared bytes.
    Function {
        module: u64,
        symbol: String,
    },
    /// The reply is its address and size, or no numbers.
    Variable {
        module: u64,
        name: String,
    },
    /// The reply's data is what the kernel printed.
    Launch {
        function: u64,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        arguments: Vec<Vec<u8>>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Device(DeviceInfo),
    Numbers(Vec<u64>),
    OutOfMemory(String),
    Failed(String),
}

pub fn send(to: &mut impl Write, message: &impl Serialize, data: &[u8]) -> io::Result<()> {
    let head = [&serde_json::to_vec(message)?[..], b"\n", &(data.len() as u64).to_le_bytes()].concat();
    to.write_all(&head)?;
    to.write_all(data)?;
    to.flush()
}

pub fn receive<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<(T, Vec<u8>)> {
    let (mut line, mut length, mut data) = (String::new(), [0; 8], Vec::new());
    from.read_line(&mut line)?;
    let message = serde_json::from_str(&line)?;
    from.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    match from.take(length).read_to_end(&mut data)? as u64 == length {
        true => Ok((message, data)),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
