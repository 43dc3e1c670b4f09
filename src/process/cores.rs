//! Keeps the rayon tasks of a run and of all its workers within `-j`.
//!
//! A jobserver holds one token for each core. A unit's task takes one for its worker. When more of a worker's tasks are
//! ready than that one core can run, the worker borrows further tokens until they are done.

use super::serve::announce;
use super::wire::Event;
use jobserver::{Acquired, Client, HelperThread};
use rayon::prelude::*;
use std::io;
use std::process::Command;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

/// Each worker has a pool of its own, so without a limit the idle threads would grow with the square of `-j`.
const MOST_THREADS_IN_A_WORKER: usize = 16;

/// The budget of one run.
#[derive(Clone)]
pub struct Cores {
    client: Client,
    count: usize,
}

impl Cores {
    pub fn new(count: usize) -> io::Result<Self> {
        Ok(Self { client: Client::new(count)?, count })
    }

    /// Waits for a free core, which is given back when the result is dropped.
    pub fn take(&self) -> io::Result<Acquired> {
        self.client.acquire()
    }

    /// Gives a worker the jobserver, and as its next argument the size of its pool.
    pub(super) fn share_with(&self, worker: &mut Command) {
        self.client.configure(worker.arg(self.count.min(MOST_THREADS_IN_A_WORKER).to_string()));
    }

    /// Replaces the tokens that a worker took to its grave.
    pub(super) fn restore(&self, count: usize) {
        (0..count).for_each(|_| drop(self.client.release_raw()));
    }
}

/// The cores that this worker holds.
struct Held {
    /// How many of them run no task.
    idle: usize,
    /// All but the worker's own.
    borrowed: Vec<Acquired>,
    waiting_tasks: usize,
    /// Tokens that were asked for and have not come yet.
    requested: usize,
}

static HELD: Mutex<Held> = Mutex::new(Held { idle: 0, borrowed: Vec::new(), waiting_tasks: 0, requested: 0 });
static CORE_IS_IDLE: Condvar = Condvar::new();
/// Set only in a worker.
static LENDER: OnceLock<HelperThread> = OnceLock::new();

fn held() -> MutexGuard<'static, Held> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn borrow_from(client: Client) -> io::Result<()> {
    let lender = client.into_helper_thread(|token| {
        let mut held = held();
        held.requested -= 1;
        if let Ok(token) = token {
            announce(Event::BorrowedCore);
            held.borrowed.push(token);
            set_core_free(held);
        }
    })?;
    LENDER.get_or_init(|| lender);
    Ok(())
}

fn set_core_free(mut held: MutexGuard<'_, Held>) {
    held.idle += 1;
    if held.idle > held.waiting_tasks
        && let Some(_token) = held.borrowed.pop()
    {
        announce(Event::ReturnedCore);
        held.idle -= 1;
    }
    CORE_IS_IDLE.notify_one();
}

fn wait_for_core(lender: &HelperThread) {
    let mut held = held();
    held.waiting_tasks += 1;
    if held.waiting_tasks > held.idle + held.requested {
        held.requested += 1;
        lender.request_token();
    }
    held = CORE_IS_IDLE.wait_while(held, |held| held.idle == 0).unwrap_or_else(PoisonError::into_inner);
    held.waiting_tasks -= 1;
    held.idle -= 1;
}

/// Does something when it goes out of scope, so that a panic loses no core.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Maps `items` as rayon tasks, each of which holds a core while it runs. The caller's own is the first of these.
pub fn tasks<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let Some(lender) = LENDER.get().filter(|_| items.len() > 1) else {
        return items.par_iter().map(&work).collect();
    };
    set_core_free(held());
    let _take_back = Finally(|| wait_for_core(lender));
    let task = |item| {
        wait_for_core(lender);
        let _set_free = Finally(|| set_core_free(held()));
        work(item)
    };
    items.par_iter().map(task).collect()
}
