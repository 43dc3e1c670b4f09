//! Lends the cores that have no file left to the workers that can use more than their own.

use super::entry::parent;
use super::wire::ToParent;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

/// How soon a core that falls idle is noticed.
const POLL: Duration = Duration::from_millis(20);
const STACK_BYTES: usize = 64 << 20;

/// The parent keeps the count, so a worker that is killed loses no core.
pub struct SpareCores(AtomicUsize);

impl SpareCores {
    pub fn new(count: usize) -> Self {
        Self(count.into())
    }

    pub fn add(&self, count: usize) {
        self.0.fetch_add(count, SeqCst);
    }

    pub(super) fn take(&self) -> bool {
        self.0.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)).is_ok()
    }
}

/// Maps `items` in their order, on the caller's core and on as many more as are spare or come to be.
pub fn spread<T: Sync, R: Send + Sync>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (results, next): (Vec<_>, _) = (items.iter().map(|_| OnceLock::new()).collect(), AtomicUsize::new(0));
    let work_off = |mut index: usize| {
        while let Some(item) = items.get(index) {
            results[index].get_or_init(|| work(item));
            index = next.fetch_add(1, SeqCst);
        }
    };
    if items.len() > 1 {
        on_spare_cores(items.len(), &next, &work_off);
    }
    // Whatever no thread could be started for.
    let result = |(result, item): (OnceLock<R>, &T)| result.into_inner().unwrap_or_else(|| work(item));
    results.into_iter().zip(items).map(result).collect()
}

/// The caller only waits, so its core goes to the first thread, and comes back from the last one to finish.
fn on_spare_cores(count: usize, next: &AtomicUsize, work_off: &(impl Fn(usize) + Sync)) {
    struct Finished(mpsc::Sender<()>);
    impl Drop for Finished {
        fn drop(&mut self) {
            let _ = self.0.send(());
        }
    }
    let (sender, finished) = mpsc::channel();
    std::thread::scope(|scope| {
        let mut running = 0;
        loop {
            while next.load(SeqCst) < count && (running == 0 || parent().is_some_and(|it| it.borrow_core())) {
                let (index, finished) = (next.fetch_add(1, SeqCst), Finished(sender.clone()));
                let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                    let _finished = finished;
                    work_off(index);
                });
                running += 1;
            }
            if running == 0 {
                return;
            }
            if finished.recv_timeout(POLL).is_ok() {
                running -= 1;
                parent().filter(|_| running > 0).inspect(|parent| parent.tell(&ToParent::ReturnCore));
            }
        }
    });
}
