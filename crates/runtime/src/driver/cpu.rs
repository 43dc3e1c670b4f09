//! The CPU device, in a child process, which keeps LLVM out of this one. Work is done when its call returns.

use super::{Code, Driver, Function, Handle, Opened};
use crate::formats::wire::{self, Reply, Request};
use crate::{Argument, Error, ErrorKind, Result, Shape};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub fn open(program: &OsStr, architecture: &str) -> Result<Opened> {
    let absent = |why: &dyn std::fmt::Display| {
        let advice = "it needs the waveport program, on the PATH or named by WAVEPORT";
        Error::new(ErrorKind::NoDevice, format!("no CPU device: {}: {why}; {advice}", program.display()))
    };
    let mut command = Command::new(program);
    command.args([wire::COMMAND, &wire::VERSION.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().map_err(|error| absent(&error))?;
    let (requests, replies) =
        child.stdin.take().zip(child.stdout.take()).ok_or_else(|| absent(&"no pipes"))?;
    let mut server = Server { child, requests, replies: BufReader::new(replies) };
    match server.exchange(&Request::Start { architecture: architecture.to_owned() }, &[]) {
        Ok((Reply::Device(info), _)) => Ok(Opened {
            info,
            driver: Box::new(Cpu { server: Mutex::new(server), events: Mutex::default() }),
        }),
        Ok((reply, _)) => Err(Error::new(ErrorKind::NoDevice, format!("no CPU device: {}", refusal(reply)))),
        Err(error) => Err(absent(&error)),
    }
}

struct Server {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Server {
    fn exchange(&mut self, request: &Request, data: &[u8]) -> Result<(Reply, Vec<u8>)> {
        let sent = wire::send(&mut self.requests, request, data);
        sent.and_then(|()| wire::receive(&mut self.replies)).map_err(|cause| {
            let status = self.end().map_or(cause.to_string(), |status| status.to_string());
            Error::new(ErrorKind::Device, format!("the device's process stopped answering ({status})"))
        })
    }

    fn end(&mut self) -> std::io::Result<std::process::ExitStatus> {
        self.child.kill().and_then(|()| self.child.wait())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

fn refusal(reply: Reply) -> Error {
    match reply {
        Reply::OutOfMemory(message) => Error::new(ErrorKind::OutOfMemory, message),
        Reply::Failed(message) => Error::new(ErrorKind::Device, message),
        other => Error::new(ErrorKind::Device, format!("the device's process answered {other:?}")),
    }
}

fn numbers<const N: usize>(reply: Reply) -> Result<[u64; N]> {
    match reply {
        Reply::Numbers(numbers) => numbers.try_into().map_err(|other| refusal(Reply::Numbers(other))),
        other => Err(refusal(other)),
    }
}

#[derive(Default)]
struct Events {
    times: HashMap<Handle, Instant>,
    made: Handle,
}

struct Cpu {
    server: Mutex<Server>,
    events: Mutex<Events>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cpu {
    fn exchange(&self, request: Request, data: &[u8]) -> Result<(Reply, Vec<u8>)> {
        lock(&self.server).exchange(&request, data)
    }

    fn ask<const N: usize>(&self, request: Request) -> Result<[u64; N]> {
        numbers(self.exchange(request, &[])?.0)
    }
}

impl Driver for Cpu {
    fn allocate(&self, bytes: usize) -> Result<u64> {
        self.ask(Request::Allocate { bytes: bytes as u64 }).map(|[address]| address)
    }

    fn free(&self, address: u64) -> Result<()> {
        self.ask(Request::Free { address }).map(|[]| ())
    }

    fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        self.ask(Request::Zero { address, bytes: bytes as u64 }).map(|[]| ())
    }

    fn write(&self, address: u64, data: &[u8]) -> Result<()> {
        numbers(self.exchange(Request::Write { address }, data)?.0).map(|[]| ())
    }

    fn read(&self, address: u64, data: &mut [u8]) -> Result<()> {
        match self.exchange(Request::Read { address, bytes: data.len() as u64 }, &[])? {
            (Reply::Numbers(_), read) if read.len() == data.len() => {
                data.copy_from_slice(&read);
                Ok(())
            }
            (other, _) => Err(refusal(other)),
        }
    }

    fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let mut data = vec![0; bytes];
        self.read(from, &mut data)?;
        self.write(to, &data)
    }

    fn load(&self, code: &Code) -> Result<Handle> {
        let Code::Port { folder, file } = code.clone() else {
            return Err(Error::new(ErrorKind::Load, "the CPU device runs no machine code"));
        };
        // A request that cannot be written would end the device, and its buffers with it.
        if folder.to_str().is_none() {
            return Err(Error::new(ErrorKind::Load, "the CPU device needs a path that is UTF-8"));
        }
        self.ask(Request::Load { folder, file }).map(|[module]| module as Handle)
    }

    /// Code goes when the process does.
    fn unload(&self, _module: Handle) -> Result<()> {
        Ok(())
    }

    fn function(&self, module: Handle, symbol: &str) -> Result<Function> {
        let [handle, threads, shared] =
            self.ask(Request::Function { module: module as u64, symbol: symbol.into() })?;
        Ok(Function {
            handle: handle as Handle,
            max_block_threads: threads as u32,
            static_shared_bytes: shared as u32,
        })
    }

    fn variable(&self, module: Handle, name: &str) -> Result<Option<(u64, usize)>> {
        match self.exchange(Request::Variable { module: module as u64, name: name.into() }, &[])?.0 {
            Reply::Numbers(none) if none.is_empty() => Ok(None),
            reply => numbers(reply).map(|[address, bytes]| Some((address, bytes as usize))),
        }
    }

    fn launch(
        &self,
        function: Handle,
        shape: Shape,
        _stream: Handle,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let (function, Shape { grid, block, shared_bytes }) = (function as u64, shape);
        let arguments = arguments.iter().map(|argument| argument.bytes().to_vec()).collect();
        let (reply, printed) =
            self.exchange(Request::Launch { function, grid, block, shared_bytes, arguments }, &[])?;
        let _ = std::io::stdout().write_all(&printed);
        numbers(reply).map(|[]| ())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    /// Work runs when it is submitted, so one stream is as good as another.
    fn create_stream(&self) -> Result<Handle> {
        Ok(crate::stream::DEFAULT_STREAM)
    }

    fn destroy_stream(&self, _stream: Handle) -> Result<()> {
        Ok(())
    }

    fn synchronize_stream(&self, _stream: Handle) -> Result<()> {
        Ok(())
    }

    fn wait(&self, _stream: Handle, _event: Handle) -> Result<()> {
        Ok(())
    }

    fn create_event(&self) -> Result<Handle> {
        let mut events = lock(&self.events);
        events.made += 1;
        Ok(events.made)
    }

    fn destroy_event(&self, event: Handle) -> Result<()> {
        lock(&self.events).times.remove(&event);
        Ok(())
    }

    fn record(&self, event: Handle, _stream: Handle) -> Result<()> {
        lock(&self.events).times.insert(event, Instant::now());
        Ok(())
    }

    fn synchronize_event(&self, _event: Handle) -> Result<()> {
        Ok(())
    }

    fn elapsed_milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        let times = &lock(&self.events).times;
        Ok(1e3 * times[&end].saturating_duration_since(times[&start]).as_secs_f32())
    }
}
