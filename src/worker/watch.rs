//! Measures the time and the memory of a worker and its children.
#![allow(unsafe_code, reason = "std has neither getpgid nor sysconf")]

use super::{Cause, Event};
use crate::timings::Step;
use std::time::{Duration, Instant};

pub const TICK: Duration = Duration::from_millis(100);

/// How many times the limit for one step a file may take in all. Real code takes many steps, and a hang only one.
const STEPS_PER_FILE: u32 = 10;

#[derive(Clone, Copy)]
pub struct Limits {
    /// For which no step may begin or end.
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
    /// What had been charged when a step last began or ended.
    progressed: Duration,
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
            progressed: Duration::ZERO,
            waiting: 0,
            steps: Vec::new(),
        }
    }

    pub fn note(&mut self, event: Event) {
        if !matches!(event, Event::Waits(_)) {
            self.progressed = self.charged;
        }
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
        let (for_step, for_file) = (self.limits.time, self.limits.time.saturating_mul(STEPS_PER_FILE));
        let is_stuck = self.charged - self.progressed > for_step;
        is_stuck.then_some(for_step).or((self.charged > for_file).then_some(for_file)).map(Cause::Time)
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

    /// The second, within a minute, in which a worker is stopped that sleeps and sends `events` in each.
    fn stopped_after(events: &[Event]) -> Option<u32> {
        let limit = Duration::from_millis(4550);
        // No process is in this group, so none works.
        let mut watch = Watch::new(i32::MAX as u32, Limits { time: limit, reading_time: limit, memory: 1 });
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
