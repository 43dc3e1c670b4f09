//! Measures the time and the memory of a worker and its children.
#![allow(unsafe_code, reason = "std has neither getpgid nor sysconf")]

use super::{Cause, Event};
use crate::timings::Step;
use std::time::{Duration, Instant};

pub const TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// For one reading of the text, which is where a macro or a template that expands without bound shows.
    pub reading_time: Duration,
    /// Resident bytes, of each process.
    pub memory: u64,
}

pub struct Watch {
    group: u32,
    limits: Limits,
    last_check: Instant,
    /// The group's processor time at the last check.
    busy: Option<Duration>,
    charged: Duration,
    /// How many of its threads wait for another process.
    waiting: usize,
    /// The steps that are under way, each with the time that had been charged when it began.
    steps: Vec<(Step, Duration)>,
}

impl Watch {
    pub fn new(group: u32, limits: Limits) -> Self {
        Self {
            group,
            limits,
            last_check: Instant::now(),
            busy: None,
            charged: Duration::ZERO,
            waiting: 0,
            steps: Vec::new(),
        }
    }

    pub fn note(&mut self, event: Event) {
        match event {
            Event::Began(step) => self.steps.push((step, self.charged)),
            Event::Waits(true) => self.waiting += 1,
            Event::Waits(false) => self.waiting -= 1,
            Event::Ended(step) => {
                if let Some(at) = self.steps.iter().position(|it| it.0 == step) {
                    self.steps.remove(at);
                }
            }
        }
    }

    pub fn latest_step(&self) -> Option<Step> {
        self.steps.last().map(|it| it.0)
    }

    /// Time spent waiting for a core or for another worker counts for little, so that a loaded machine fails no
    /// file. Other time spent asleep counts in full.
    pub fn check(&mut self) -> Option<Cause> {
        let elapsed = Some(self.last_check.elapsed()).filter(|&elapsed| elapsed >= TICK)?;
        // After a longer gap, this process was suspended.
        let elapsed = elapsed.min(10 * TICK);
        self.last_check = Instant::now();
        let processes = members(self.group);
        let busy: Duration = processes.iter().map(|it| it.busy).sum();
        let worked = self.busy.replace(busy).map_or(elapsed, |before| busy.saturating_sub(before));
        let is_asleep = worked.is_zero() && self.waiting == 0 && !processes.iter().any(|it| it.is_runnable);
        self.charged += if is_asleep { elapsed } else { worked.clamp(elapsed / 20, elapsed) };
        if processes.iter().any(|it| it.resident > self.limits.memory) {
            return Some(Cause::Memory(self.limits.memory));
        }
        let mut readings = self.steps.iter().filter(|it| matches!(it.0, Step::Libclang | Step::Clang));
        if readings.any(|it| self.charged - it.1 > self.limits.reading_time) {
            return Some(Cause::ReadingTime(self.limits.reading_time));
        }
        (self.charged > self.limits.time).then_some(Cause::Time(self.limits.time))
    }
}

pub struct Process {
    is_runnable: bool,
    /// With that of the children that it has waited for.
    busy: Duration,
    pub resident: u64,
}

fn members(group: u32) -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // SAFETY: the call takes no pointer.
    all.filter(|&id| unsafe { libc::getpgid(id) } as u32 == group).filter_map(process).collect()
}

pub fn process(id: libc::pid_t) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    // Numbered as in proc(5).
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    // SAFETY: the calls take no pointer.
    let (hertz, page) = unsafe { (libc::sysconf(libc::_SC_CLK_TCK), libc::sysconf(libc::_SC_PAGESIZE)) };
    Some(Process {
        is_runnable: fields[0] == "R",
        busy: Duration::from_secs((14..=17).map(field).sum::<Option<_>>()?) / hertz as u32,
        resident: field(24)? * page as u64,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sleep_counts_in_full_unless_it_is_for_another_worker() {
        let limit = Duration::from_secs(3);
        // No process is in this group, so none works.
        let mut watch = Watch::new(i32::MAX as u32, Limits { time: limit, reading_time: limit, memory: 1 });
        let is_stopped_in_ten_seconds = |watch: &mut Watch| {
            (0..10).any(|_| {
                watch.last_check -= Duration::from_secs(1);
                watch.check().is_some()
            })
        };
        watch.note(Event::Waits(true));
        assert!(!is_stopped_in_ten_seconds(&mut watch));
        watch.note(Event::Waits(false));
        assert!(is_stopped_in_ten_seconds(&mut watch));
    }
}
