//! The worker's own side: it takes over the process before `main`, and does one job after another.
#![allow(unsafe_code, reason = "a constructor, and the system calls that std lacks")]

use super::wire::{self, Event, Inbox, ToParent, ToWorker};
use crate::Milestone;
use crate::cache::identity::{OWN_PROGRAM, own_library};
use crate::run::{HOST_NAME, host};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// A worker's `argv[0]`. Its one argument is the scratch folder, and its standard input is a socket to its parent.
pub const NAME: &str = "waveport-worker";

/// The walk over libclang's tree recurses as deeply as the user's expressions nest.
const STACK_BYTES: usize = 256 << 20;

/// It runs after the constructors of the shared libraries and of `std`, and ahead of the program's own.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static CONSTRUCTOR: extern "C" fn() = take_over_if_asked;

pub(super) struct Parent {
    socket: UnixStream,
    loans: Receiver<bool>,
}

static PARENT: OnceLock<Mutex<Parent>> = OnceLock::new();

/// `None` outside a worker.
pub(super) fn parent() -> Option<MutexGuard<'static, Parent>> {
    Some(PARENT.get()?.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Parent {
    /// A parent that has gone is noticed by the thread that reads from it.
    pub fn tell(&self, message: &ToParent) {
        let _ = wire::send(&self.socket, message);
    }

    pub fn borrow_core(&self) -> bool {
        self.tell(&ToParent::BorrowCore);
        self.loans.recv().unwrap_or(false)
    }
}

/// Does nothing outside a worker.
pub fn announce(event: Event) {
    parent().inspect(|parent| parent.tell(&ToParent::Event(event)));
}

/// Does nothing outside a worker.
pub fn reach(milestone: Milestone) {
    parent().inspect(|parent| parent.tell(&ToParent::Reached(milestone)));
}

/// The running program, to be started again as a worker or as the host of a user's program.
pub fn restart_as(name: &str) -> Command {
    // Unlike its path, this is still the same program after an upgrade.
    let mut command = Command::new(OWN_PROGRAM);
    command.arg0(name).envs(own_library().map(|library| ("LD_PRELOAD", library)));
    command
}

extern "C" fn take_over_if_asked() {
    let mut arguments = std::env::args_os();
    let name = arguments.next().filter(|name| name == NAME || name == HOST_NAME);
    let (Some(name), Some(first)) = (name, arguments.next()) else { return };
    if own_library().is_some() {
        // SAFETY: no other thread has been started.
        unsafe { std::env::remove_var("LD_PRELOAD") };
    }
    if name == HOST_NAME {
        host(&first, arguments.collect());
    }
    if let Err(error) = serve(first.into()) {
        eprintln!("{NAME}: {error}");
    }
    // The program's own `main` must never run.
    std::process::abort();
}

fn serve(scratch: PathBuf) -> std::io::Result<()> {
    // SAFETY: the name is a terminated string, and the limit outlives its call.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, c"waveport-worker".as_ptr());
        // Writing to a parent that has gone must not end the worker ahead of its children.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // A file that makes a compiler crash would otherwise leave gigabytes behind.
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    socket.peer_addr()?;
    let ((lend, loans), (hand_over, jobs)) = (mpsc::channel(), mpsc::channel::<serde_bytes::ByteBuf>());
    let parent_side = Parent { socket: socket.try_clone()?, loans };
    PARENT.get_or_init(|| Mutex::new(parent_side));

    let folder = scratch.clone();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let work = std::panic::AssertUnwindSafe(|| {
            // The parent counts the busy cores, so only `spread` may add to them.
            let _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
            for job in jobs {
                let answer = ToParent::Done(crate::schedule::serve(&job, &folder).into());
                parent().inspect(|parent| parent.tell(&answer));
            }
        });
        let _ = std::panic::catch_unwind(work);
        std::process::abort();
    })?;

    // This thread stays free, so it sees the parent go whatever the job is doing.
    let mut inbox = Inbox::default();
    loop {
        match inbox.receive(&socket) {
            Ok(ToWorker::Job(job)) => drop(hand_over.send(job)),
            Ok(ToWorker::Lent(is_lent)) => drop(lend.send(is_lent)),
            Err(_) => break,
        }
    }
    // A parent that ends in good order kills its workers first, so this one cannot clean up any more.
    let _ = std::fs::remove_dir_all(scratch);
    kill_group(std::process::id());
    Ok(())
}

pub(super) fn kill_group(leader: u32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::killpg(leader as libc::pid_t, libc::SIGKILL) };
}
