//! Serves the CPU device to a program that uses the runtime crate, which links no LLVM.

use crate::files::normalise;
use crate::project::UnitFlags;
use crate::toolchain::{self, LINE_TABLES, Toolchain, UNOPTIMISED_BITCODE};
use crate::{Error, Target};
use serde::Deserialize;
use std::io;
use std::path::Path;
use std::process::Command;
use waveport_runtime::formats::wire::{self, Reply, Request};
use waveport_sim::{Config, Device, Kernel, LaunchShape, Module};

/// Answers requests until the program closes its end.
pub fn serve(version: u32) -> Result<(), Error> {
    if version != wire::VERSION {
        return Err(Error::Usage("the program's waveport-runtime is newer than this waveport".to_owned()));
    }
    let (mut requests, mut replies) = (io::stdin().lock(), io::stdout().lock());
    let mut server: Option<Server> = None;
    while let Ok((request, data)) = wire::receive(&mut requests) {
        let mut output = Vec::new();
        let reply = match (request, &mut server) {
            (Request::Start { architecture }, None) => Server::start(&architecture)
                .map(|started| Reply::Device(super::cpu_info(&server.insert(started).device))),
            (_, None) => Err(failed("the device has not been started")),
            (request, Some(server)) => server.answer(request, &data, &mut output).map(Reply::Numbers),
        };
        if wire::send(&mut replies, &reply.unwrap_or_else(|Refusal(reply)| *reply), &output).is_err() {
            break;
        }
    }
    Ok(())
}

struct Refusal(Box<Reply>);

fn failed(cause: impl ToString) -> Refusal {
    Refusal(Box::new(Reply::Failed(cause.to_string())))
}

impl From<waveport_sim::Error> for Refusal {
    fn from(error: waveport_sim::Error) -> Self {
        match &error {
            waveport_sim::Error::OutOfMemory(_) => Self(Box::new(Reply::OutOfMemory(error.to_string()))),
            waveport_sim::Error::Fault(fault) => {
                let is_users =
                    |file: &Path| file.is_relative() && !normalise(file).starts_with("include/waveport");
                let lines = fault.trace.iter().filter(|it| is_users(&it.file) && it.line > 0);
                let places = lines
                    .map(|it| format!("\n  at {}:{}:{}", normalise(&it.file).display(), it.line, it.column));
                failed(format_args!("{fault}{}", places.collect::<String>()))
            }
            _ => failed(error),
        }
    }
}

struct Server {
    device: Device,
    modules: Vec<Module>,
    kernels: Vec<Kernel>,
}

fn numbered<T>(list: &[T], number: u64) -> Result<&T, Refusal> {
    list.get(number as usize).ok_or_else(|| failed("that handle was never given out"))
}

impl Server {
    fn start(architecture: &str) -> Result<Self, Refusal> {
        let target = architecture.parse().ok().filter(|target: &Target| !target.is_nvidia());
        let target = target
            .ok_or_else(|| failed(format_args!("`{architecture}` is not one of waveport's AMD targets")))?;
        Ok(Self { device: Device::new(Config::new(target)), modules: Vec::new(), kernels: Vec::new() })
    }

    fn answer(&mut self, request: Request, data: &[u8], output: &mut Vec<u8>) -> Result<Vec<u64>, Refusal> {
        let device = &mut self.device;
        match request {
            Request::Start { .. } => return Err(failed("the device has been started")),
            Request::Allocate { bytes } => return Ok(vec![device.allocate(bytes)?]),
            Request::Free { address } => device.free(address)?,
            Request::Zero { address, bytes } => device.write(address, &vec![0; bytes as usize])?,
            Request::Write { address } => device.write(address, data)?,
            Request::Read { address, bytes } => {
                output.resize(bytes as usize, 0);
                device.read(address, output)?;
            }
            Request::Load { folder, file } => {
                let bitcode = bitcode(&folder, &file, device.config().target).map_err(failed)?;
                self.modules.push(device.load_module(&bitcode)?);
                return Ok(vec![self.modules.len() as u64 - 1]);
            }
            Request::Function { module, symbol } => {
                let kernel = numbered(&self.modules, module)?.kernel(&symbol);
                let kernel =
                    kernel.ok_or_else(|| failed(format_args!("the port has no kernel `{symbol}`")))?;
                let reply = vec![
                    self.kernels.len() as u64,
                    kernel.max_threads().into(),
                    kernel.static_lds_bytes().into(),
                ];
                self.kernels.push(kernel);
                return Ok(reply);
            }
            Request::Variable { module, name } => {
                let variable = numbered(&self.modules, module)?.variable(&name);
                return Ok(variable.map_or(Vec::new(), |it| vec![it.address, it.bytes]));
            }
            Request::Launch { function, grid, block, shared_bytes, arguments } => {
                let mut shape = LaunchShape::new(grid, block);
                shape.dynamic_lds_bytes = shared_bytes.into();
                let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
                let launched = device.launch(numbered(&self.kernels, function)?, shape, &arguments);
                *output = device.take_output();
                launched?;
            }
        }
        Ok(Vec::new())
    }
}

/// Builds an emitted HIP file as the folder's `compile_commands.json` says.
fn bitcode(folder: &Path, file: &str, target: Target) -> Result<Vec<u8>, String> {
    #[derive(Deserialize)]
    struct CompileCommand {
        file: String,
        arguments: Vec<String>,
    }
    let text = std::fs::read(folder.join("compile_commands.json")).unwrap_or_default();
    let commands: Vec<CompileCommand> = serde_json::from_slice(&text).unwrap_or_default();
    let command = commands.into_iter().find(|command| command.file == file).ok_or_else(|| {
        format!("the CPU device needs {file} and its entry in compile_commands.json; compile with `hip` in `--emit`")
    })?;
    let shapes_the_source =
        |flag: &&String| ["-D", "-I", "-std=", "-ffp-contract="].iter().any(|it| flag.starts_with(it));
    let toolchain = Toolchain::find().map_err(|error| error.to_string())?;
    let mut clang = Command::new(&toolchain.clang);
    clang
        .current_dir(folder)
        .args(toolchain.device_flags(target, &UnitFlags { fmad: true, ..UnitFlags::default() }));
    clang
        .args(command.arguments.iter().filter(shapes_the_source))
        .args(UNOPTIMISED_BITCODE)
        .args(LINE_TABLES);
    toolchain::run(clang.args(["-c", "-w", "-fuse-cuid=none", "-o", "-"]).arg(Path::new(".").join(file)))
        .map(|output| output.bytes)
}
