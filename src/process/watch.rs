//! Measures the time and the memory of a worker and its children.

use super::{Cause, Event, Step};
use procfs::process::{Process, Stat};
use rustix::process::Pid;
use std::time::{Duration, Instant};

pub const TICK: Duration = Duration::from_millis(100);

/// How many times the limit for one step a file may take in all. Real code takes many steps, and a hang only one.
const STEPS_PER_FILE: u32 = 10;

#[derive(Clone, Copy)]
pub struct Limits {
    /// For which no step may begin or end.
    pub time: Duration,
    /// For one reading of the text.
    pub reading_time: Duration,
    /// For which a reading may stay in one macro or template.
    pub expansion_time: Duration,
    /// Resident bytes, of each process.
    pub memory: u64,
}

pub struct Watch {
    group: Pid,
    limits: Limits,
    last_check: Instant,
    /// The group's processor time at the last check.
    busy: Option<Duration>,
    charged: Duration,
    /// What had been charged when a step last began or ended.
    progressed: Duration,
    /// What had been charged when the reading last made progress. `None` outside one.
    read_on: Option<Duration>,
    /// How many of its threads wait for another process.
    waiting: usize,
    steps: Vec<RunningStep>,
    /// The cores that it holds beyond its own.
    pub borrowed_cores: usize,
}

struct RunningStep {
    step: Step,
    /// What had been charged when it began.
    began: Duration,
}

impl Watch {
    pub fn new(group: Pid, limits: Limits) -> Self {
        Self {
            group,
            limits,
            last_check: Instant::now(),
            busy: None,
            charged: Duration::ZERO,
            progressed: Duration::ZERO,
            read_on: None,
            waiting: 0,
            steps: Vec::new(),
            borrowed_cores: 0,
        }
    }

    pub fn note(&mut self, event: Event) {
        if matches!(event, Event::Began(_) | Event::Ended(_)) {
            self.progressed = self.charged;
        }
        match event {
            Event::Began(step) => self.steps.push(RunningStep { step, began: self.charged }),
            Event::ReadOn => self.read_on = Some(self.charged),
            Event::StoppedReading => self.read_on = None,
            Event::BorrowedCore => self.borrowed_cores += 1,
            Event::ReturnedCore => self.borrowed_cores = self.borrowed_cores.saturating_sub(1),
            Event::Waits(true) => self.waiting += 1,
            Event::Waits(false) => self.waiting -= 1,
            Event::Ended(step) => {
                if let Some(at) = self.steps.iter().position(|running| running.step == step) {
                    self.steps.remove(at);
                }
            }
        }
    }

    pub fn latest_step(&self) -> Option<Step> {
        self.steps.last().map(|running| running.step)
    }

    /// Time spent waiting for a core or for another worker counts for little, so that a loaded machine fails no
    /// file. Other time spent asleep counts in full.
    pub fn check(&mut self) -> Option<Cause> {
        let elapsed = Some(self.last_check.elapsed()).filter(|&elapsed| elapsed >= TICK)?;
        // After a longer gap, this process was suspended.
        let elapsed = elapsed.min(10 * TICK);
        self.last_check = Instant::now();
        let processes = members(self.group);
        let busy: Duration = processes.iter().map(processor_time).sum();
        let worked = self.busy.replace(busy).map_or(elapsed, |before| busy.saturating_sub(before));
        let is_asleep =
            worked.is_zero() && self.waiting == 0 && !processes.iter().any(|stat| stat.state == 'R');
        self.charged += if is_asleep { elapsed } else { worked.clamp(elapsed / 20, elapsed) };
        if processes.iter().any(|stat| resident_bytes(stat) > self.limits.memory) {
            return Some(Cause::Memory(self.limits.memory));
        }
        if self.read_on.is_some_and(|read_on| self.charged - read_on > self.limits.expansion_time) {
            return Some(Cause::ExpansionTime(self.limits.expansion_time));
        }
        let mut readings =
            self.steps.iter().filter(|running| matches!(running.step, Step::Libclang | Step::Clang));
        if readings.any(|reading| self.charged - reading.began > self.limits.reading_time) {
            return Some(Cause::ReadingTime(self.limits.reading_time));
        }
        let (for_step, for_file) = (self.limits.time, self.limits.time.saturating_mul(STEPS_PER_FILE));
        let is_stuck = self.charged - self.progressed > for_step;
        is_stuck.then_some(for_step).or((self.charged > for_file).then_some(for_file)).map(Cause::Time)
    }
}

/// Asking for a process's group is much cheaper than reading its `stat`.
#[allow(unsafe_code, reason = "rustix's `getpgid` cannot return the 0 of a kernel thread")]
fn members(group: Pid) -> Vec<Stat> {
    let listing = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = listing.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // SAFETY: the call takes any number, and touches no memory.
    let members = all.filter(|&process| unsafe { libc::getpgid(process) } == group.as_raw_pid());
    members.filter_map(|member| Process::new(member).ok()?.stat().ok()).collect()
}

/// With that of the children that it has waited for.
fn processor_time(stat: &Stat) -> Duration {
    let ticks = (stat.utime + stat.stime).saturating_add_signed(stat.cutime + stat.cstime);
    Duration::from_secs(ticks) / procfs::ticks_per_second() as u32
}

pub fn resident_bytes(stat: &Stat) -> u64 {
    stat.rss * procfs::page_size()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second, within a minute, in which a worker is stopped that sleeps and sends `events` in each.
    fn stopped_after(events: &[Event]) -> Option<u32> {
        let limit = Duration::from_millis(4550);
        // No process is in this group, so none works.
        let mut watch = Watch::new(
            Pid::from_raw(i32::MAX).unwrap(),
            Limits { time: limit, reading_time: limit, expansion_time: limit, memory: 1 },
        );
        (1..=60).find(|_| {
            events.iter().for_each(|&event| watch.note(event));
            watch.last_check -= Duration::from_secs(1);
            watch.check().is_some()
        })
    }

    #[test]
    fn a_worker_has_longer_while_it_makes_progress_or_waits_for_another() {
        assert_eq!(stopped_after(&[]), Some(5));
        assert_eq!(stopped_after(&[Event::Waits(true), Event::Waits(false)]), Some(5));
        assert_eq!(stopped_after(&[Event::Began(Step::BackEnd), Event::Ended(Step::BackEnd)]), Some(46));
        assert_eq!(stopped_after(&[Event::Waits(true)]), None);
    }
}
