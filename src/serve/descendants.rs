//! Ends all that a job has started, even a process that has left the job's group.

use rustix::process::{Pid, Signal, kill_process};
use std::time::{Duration, Instant};

/// A process that waits for a device or a disk may not die at once, and is not waited for.
const PATIENCE: Duration = Duration::from_secs(2);

/// The job is a subreaper, so as long as it lives, the children of each process that dies become its own.
pub fn end(job: Pid) {
    let start = Instant::now();
    // A child that dies during one search hands over its children, whom only the next search finds.
    let mut empty_searches = 0;
    while empty_searches < 2 && start.elapsed() < PATIENCE {
        let children = living_children(job);
        empty_searches = if children.is_empty() { empty_searches + 1 } else { 0 };
        children.into_iter().for_each(|child| _ = kill_process(child, Signal::KILL));
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn living_children(parent: Pid) -> Vec<Pid> {
    let processes = procfs::process::all_processes().into_iter().flatten().flatten();
    let states = processes.filter_map(|process| process.stat().ok());
    let children = states.filter(|stat| stat.state != 'Z' && stat.ppid == parent.as_raw_nonzero().get());
    children.filter_map(|stat| Pid::from_raw(stat.pid)).collect()
}
