//! Ends all that a job has started, even a process that has left the job's group.

use rustix::process::{Pid, Signal, kill_process};
use std::fs;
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
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read(entry.path().join("stat")).ok()?;
        // The program's name comes first, in brackets, and may hold any byte.
        let mut fields = str::from_utf8(status.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace();
        let (state, own_parent) = (fields.next()?, Pid::from_raw(fields.next()?.parse().ok()?)?);
        (state != "Z" && own_parent == parent).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
