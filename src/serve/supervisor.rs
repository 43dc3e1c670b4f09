//! The server's side of a job: starts it, passes on its events, and ends it at a limit or when nobody listens.

use super::Limits;
use super::job::{Event, JOB_COMMAND, Job, JobCache, Task};
use super::refusal::{Code, Refusal};
use super::verdicts::Verdicts;
use rustix::process::{Pid, Signal, kill_process_group};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub struct Supervisor {
    /// Holds each job's folder.
    scratch: PathBuf,
    pub limits: Limits,
    pub verdicts: Verdicts,
    cache: JobCache,
    places: Arc<Semaphore>,
}

impl Supervisor {
    pub fn new(scratch: PathBuf, limits: Limits, cache: JobCache) -> Self {
        let places = Arc::new(Semaphore::new(limits.jobs));
        Self { scratch, limits, verdicts: Verdicts::default(), cache, places }
    }

    /// The last event is a result or an error. Dropping the receiver ends the job.
    pub fn start(&self, task: Task) -> Result<UnboundedReceiver<Event>, Refusal> {
        let Limits { jobs, job_time, .. } = self.limits;
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            let message =
                format!("the limit on jobs at once is {jobs}, which `--max-jobs` sets; try again soon");
            Refusal::new(Code::TooManyJobs, message)
        })?;
        // A cleaner of temporary files may have taken it from a server that ran for days.
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.scratch)?;
        let folder = tempfile::tempdir_in(&self.scratch)?;
        let job = Job { task, cache: self.cache.clone(), folder: folder.path().to_owned() };
        let mut child = spawn(&job)?;
        let (sender, events) = unbounded_channel();
        tokio::spawn(async move {
            let last = tokio::select! {
                last = relay(&mut child, &job, &sender) => Some(last.unwrap_or_else(|it| Event::Error(it.into()))),
                () = tokio::time::sleep(job_time) => Some(Event::Error(out_of_time(job_time))),
                () = sender.closed() => None,
            };
            // The child has not been waited for, so its number is still its own.
            if let Some(group) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
                let _ = tokio::task::spawn_blocking(move || end(group)).await;
            }
            let _ = child.wait().await;
            // Whoever hears the last event finds the place free.
            drop(place);
            last.map(|event| sender.send(event));
            tokio::task::spawn_blocking(|| remove(folder));
        });
        Ok(events)
    }
}

/// Once stopped, the job starts nothing more.
fn end(job: Pid) {
    let _ = kill_process_group(job, Signal::STOP);
    super::descendants::end(job);
    let _ = kill_process_group(job, Signal::KILL);
}

fn out_of_time(limit: Duration) -> Refusal {
    let seconds = limit.as_secs();
    Refusal::new(
        Code::TimeLimit,
        format!("the job was ended at the limit of {seconds} s, which `--job-time-limit` sets"),
    )
}

fn spawn(job: &Job) -> io::Result<Child> {
    // Unlike its path, this is still the same program after an upgrade.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("waveport").arg(JOB_COMMAND).env("TMPDIR", &job.folder).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()
}

/// Returns the last event. The job's input stays open, since its end tells the job that the server has gone.
async fn relay(child: &mut Child, job: &Job, sender: &UnboundedSender<Event>) -> io::Result<Event> {
    let pipes = child.stdin.as_mut().zip(child.stdout.as_mut());
    let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all((serde_json::to_string(job)? + "\n").as_bytes()).await?;
    let mut lines = BufReader::new(output).lines();
    while let Some(line) = lines.next_line().await? {
        match serde_json::from_str(&line)? {
            last @ (Event::Result(_) | Event::Error(_)) => return Ok(last),
            progress => drop(sender.send(progress)),
        }
    }
    Err(io::Error::other("it ended without an answer"))
}

/// The compilers of a job that was ended may write for a moment longer.
pub fn remove(folder: TempDir) {
    for _ in 0..20 {
        if std::fs::remove_dir_all(&folder).is_ok() || !folder.path().exists() {
            return;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}
