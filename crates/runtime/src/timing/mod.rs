//! Times the launches of a launch file in several builds of the same kernels, and checks that their results agree.
//!
//! ```no_run
//! use waveport_runtime::{Device, timing};
//!
//! let builds = ["exact".into(), "tuned".into()];
//! let times = timing::measure(&Device::open("gpu")?, "launches.toml", &builds, &timing::Options::default())?;
//! for variant in &times.groups[0].variants {
//!     println!("{variant}: {:?}", variant.time);
//! }
//! # Ok::<(), waveport_runtime::Error>(())
//! ```

mod call;
mod fused;
mod times;

pub use times::{Group, Time, Times, Variant};

use crate::formats::launch_file::{Array, Element, LaunchFile, Tolerance};
use crate::{Buffer, Device, Error, ErrorKind, Module, Result};
use call::Call;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// How to measure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How often each variant runs before it is timed.
    pub warm_up: u32,
    /// How often it is timed.
    pub repeats: u32,
    /// How far floats may differ: a share of the value, and an amount besides. `None` allows for rounding alone.
    pub tolerance: Option<(f64, f64)>,
}

impl Default for Options {
    fn default() -> Self {
        Self { warm_up: 5, repeats: 51, tolerance: None }
    }
}

type Buffers<'a> = BTreeMap<&'a str, (Buffer<u8>, Element)>;

/// Runs the launch file with the kernels of each output folder in `builds`, the first of which the others must agree
/// with. The CPU device compares the results and times nothing.
pub fn measure(
    device: &Device,
    launches: impl AsRef<Path>,
    builds: &[PathBuf],
    options: &Options,
) -> Result<Times> {
    let path = launches.as_ref();
    let text = std::fs::read_to_string(path).map_err(|cause| Error::load(path, cause))?;
    let file = LaunchFile::parse(&text, path).map_err(|cause| Error::load(path, cause))?;
    let mut buffers = Buffers::new();
    for (name, buffer) in &file.buffers {
        buffers.insert(name, (device.upload(&buffer.contents.bytes)?, buffer.contents.element));
    }
    let builds = builds.iter().map(|folder| Build::new(device, folder, &file, &buffers));
    let builds = builds.collect::<Result<Vec<_>>>()?;
    let first = builds.first().ok_or_else(|| Error::new(ErrorKind::Argument, "there is no build to time"))?;
    let bench = Bench { device, buffers: &buffers, options };

    let mut groups = Vec::new();
    for (start, call) in first.calls.iter().enumerate() {
        for candidates in candidates_at(&builds, start)? {
            groups.push(bench.compare(start, candidates)?);
        }
        call.launch()?;
    }
    for (name, buffer) in &file.buffers {
        let Some(expected) = &buffer.expected else { continue };
        if let Some(words) = bench.mismatch(name, expected)? {
            return Err(Error::new(
                ErrorKind::Mismatch,
                format!("the buffer `{name}` is not as expected: {words}"),
            ));
        }
    }
    let (gpu, architecture) = (device.info().name.clone(), device.info().architecture.clone());
    Ok(Times { version: times::VERSION, gpu, architecture, repeats: options.repeats, groups })
}

/// An output folder, with a call for each launch of the file.
struct Build<'a> {
    name: String,
    module: Module,
    calls: Vec<Call<'a>>,
}

/// A variant, and the launches that it takes.
type Candidate<'a> = (Variant, Vec<Call<'a>>);

impl<'a> Build<'a> {
    fn new(device: &Device, folder: &Path, file: &'a LaunchFile, buffers: &'a Buffers<'a>) -> Result<Self> {
        let (module, mut calls) = (device.load(folder)?, Vec::new());
        for (index, launch) in file.launches.iter().enumerate() {
            let call = Call::new(module.kernel(&launch.kernel)?, launch, buffers).map_err(|fault| {
                Error::new(
                    ErrorKind::Argument,
                    format!("launch {} of `{}`: {fault}", index + 1, launch.kernel),
                )
            });
            calls.push(call?);
        }
        Ok(Self { name: folder.display().to_string(), module, calls })
    }

    fn candidate(&self, members: &[Call<'a>], fused: Option<Call<'a>>) -> Candidate<'a> {
        let is_member =
            |symbol: &str| members.iter().any(|member| member.kernel.instruction().symbol == symbol);
        // A kernel has an instruction in each group that launches it.
        let instructions = self.module.instructions().iter().filter(|it| is_member(&it.symbol));
        let passes = Vec::from_iter(BTreeSet::from_iter(instructions.flat_map(|it| it.passes.clone())));
        let variant = Variant { build: self.name.clone(), passes, is_fused: fused.is_some(), time: None };
        (variant, fused.map_or_else(|| members.to_vec(), |call| vec![call]))
    }
}

/// The variants of the launch at `start`, and of each run of launches from there that a build has fused.
fn candidates_at<'a>(builds: &[Build<'a>], start: usize) -> Result<Vec<Vec<Candidate<'a>>>> {
    let apart = |count: usize| {
        Vec::from_iter(builds.iter().map(|it| it.candidate(&it.calls[start..][..count], None)))
    };
    let mut by_count = BTreeMap::from([(1, apart(1))]);
    for build in builds {
        let calls = &build.calls[start..];
        for (count, fused) in fused::starting_with(&build.module, calls)? {
            by_count
                .entry(count)
                .or_insert_with(|| apart(count))
                .push(build.candidate(&calls[..count], Some(fused)));
        }
    }
    Ok(by_count.into_values().rev().collect())
}

struct Bench<'a> {
    device: &'a Device,
    buffers: &'a Buffers<'a>,
    options: &'a Options,
}

impl Bench<'_> {
    /// Every run starts from the buffers as they are now, and so they are left.
    fn compare(&self, start: usize, candidates: Vec<Candidate<'_>>) -> Result<Group> {
        let calls = &candidates[0].1;
        let kernels: Vec<_> = calls.iter().map(|call| call.kernel.instruction().kernel.clone()).collect();
        let arguments = calls.iter().flat_map(|call| &call.arguments);
        let names: BTreeSet<&str> = arguments.flat_map(|argument| argument.buffers.iter().copied()).collect();
        let mut saved = Vec::new();
        for (buffer, _) in names.iter().map(|name| &self.buffers[name]) {
            let copy = Buffer::allocate(self.device, buffer.len())?;
            copy.copy_from(buffer)?;
            saved.push((buffer, copy));
        }
        let restore = || saved.iter().try_for_each(|(buffer, copy)| buffer.copy_from(copy));

        self.check_results(&candidates, &names, &restore).map_err(|error| {
            Error::new(error.kind(), format!("launch {} of `{}`: {error}", start + 1, kernels.join("`, `")))
        })?;
        let samples = self.sample(&candidates, &restore)?;
        let timed = |((variant, _), samples)| Variant { time: Time::of(samples), ..variant };
        let bytes = saved.iter().map(|(buffer, _)| buffer.len() as u64).sum();
        Ok(Group {
            launch: start + 1,
            kernels,
            bytes,
            variants: candidates.into_iter().zip(samples).map(timed).collect(),
        })
    }

    fn check_results(
        &self,
        candidates: &[Candidate<'_>],
        names: &BTreeSet<&str>,
        restore: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let mut results = BTreeMap::new();
        for (variant, calls) in candidates {
            calls.iter().try_for_each(Call::launch)?;
            for &name in names {
                let Some(first) = results.get(name) else {
                    let (buffer, element) = &self.buffers[name];
                    results.insert(name, Array { element: *element, bytes: buffer.download()? });
                    continue;
                };
                if let Some(words) = self.mismatch(name, first)? {
                    let (own, other) = (&variant.build, &candidates[0].0.build);
                    let message = format!(
                        "{own} ({variant}) leaves the buffer `{name}` otherwise than {other}: {words}"
                    );
                    return Err(Error::new(ErrorKind::Mismatch, message));
                }
            }
            restore()?;
        }
        Ok(())
    }

    fn mismatch(&self, name: &str, expected: &Array) -> Result<Option<String>> {
        let given = |(relative, absolute)| Tolerance::Given { relative, absolute };
        let tolerance = self.options.tolerance.map_or(Tolerance::Rounding, given);
        Ok(expected.mismatch(&self.buffers[name].0.download()?, tolerance))
    }

    /// The variants take turns, so that a change of the GPU's clocks falls on all of them. Nothing waits until the end,
    /// which lets the host keep ahead of the GPU.
    fn sample(
        &self,
        candidates: &[Candidate<'_>],
        restore: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<Vec<f64>>> {
        let (stream, &Options { warm_up, repeats, .. }) = (self.device.default_stream(), self.options);
        let rounds = if self.device.info().is_cpu() { 0 } else { warm_up.saturating_add(repeats) };
        let mut marks = Vec::new();
        for round in 0..rounds {
            for (index, (_, calls)) in candidates.iter().enumerate() {
                let start = stream.record()?;
                calls.iter().try_for_each(Call::launch)?;
                marks.push((round, index, start, stream.record()?));
                restore()?;
            }
        }
        let mut samples = vec![Vec::new(); candidates.len()];
        for (_, index, start, end) in marks.iter().filter(|(round, ..)| *round >= warm_up) {
            samples[*index].push(end.since(start)?.as_nanos() as f64 / 1e3);
        }
        Ok(samples)
    }
}
