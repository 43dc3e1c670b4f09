//! The worker's own side: it does one job after another, and tells its parent how far it is.

use super::cores;
use super::wire::{self, Event, Inbox, Milestone, ToParent};
use rustix::process::{Resource, Rlimit, Signal, kill_current_process_group, setrlimit};
use serde_bytes::ByteBuf;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError, mpsc};

/// A worker's `argv[0]`. Its arguments are the scratch folder and the size of its pool, and its standard input is a
/// socket to its parent.
pub const WORKER_NAME: &str = "waveport-worker";

/// The walks over libclang's tree recurse as deeply as the user's expressions nest.
const STACK_BYTES: usize = 256 << 20;

static PARENT: OnceLock<Mutex<UnixStream>> = OnceLock::new();

/// Does nothing outside a worker. A parent that has gone is noticed by the thread that reads from it.
fn tell(message: &ToParent) {
    if let Some(socket) = PARENT.get() {
        let _ = wire::send(&socket.lock().unwrap_or_else(PoisonError::into_inner), message);
    }
}

pub fn announce(event: Event) {
    tell(&ToParent::Event(event));
}

pub fn reach(milestone: Milestone) {
    tell(&ToParent::Reached(milestone));
}

/// Answers each job with `do_job` until the parent goes.
#[allow(unsafe_code, reason = "signals and inherited descriptors have no safe interface")]
pub fn serve(scratch: PathBuf, threads: usize, do_job: fn(&[u8], &Path) -> Vec<u8>) -> io::Result<()> {
    rustix::thread::set_name(c"waveport-worker")?;
    // A file that makes a compiler crash would otherwise leave gigabytes behind.
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    // Writing to a parent that has gone must not end the worker ahead of its children.
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    // SAFETY: nothing has been opened yet, so the descriptors that the environment names are the parent's jobserver.
    let jobserver = unsafe { jobserver::Client::from_env() };
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.peer_addr()?;
    let _ = PARENT.set(Mutex::new(socket.try_clone()?));
    cores::borrow_from(jobserver.ok_or(io::ErrorKind::NotFound)?)?;

    let (hand_over, jobs) = mpsc::channel::<ByteBuf>();
    let folder = scratch.clone();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let work = std::panic::AssertUnwindSafe(|| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
            match pool.use_current_thread().build_global() {
                Ok(()) => jobs.iter().for_each(|job| tell(&ToParent::Done(do_job(&job, &folder).into()))),
                Err(error) => eprintln!("cannot start its threads: {error}"),
            }
        });
        let _ = std::panic::catch_unwind(work);
        std::process::abort();
    })?;

    // This thread stays free, so it sees the parent go whatever the job is doing.
    let mut inbox = Inbox::default();
    while let Ok(job) = inbox.receive(&socket) {
        let _ = hand_over.send(job);
    }
    // A parent that ends in good order kills its workers first, so this one cannot clean up any more.
    let _ = std::fs::remove_dir_all(scratch);
    Ok(kill_current_process_group(Signal::KILL)?)
}
