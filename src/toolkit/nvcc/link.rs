//! What follows compiling: the device link, and then a library or an executable.

use super::invocation::{Invocation, Phase};
use super::{Nvcc, Stop};
use crate::Error;
use crate::settings::Device;
use crate::toolchain::device_link::DeviceLink;
use crate::toolchain::joined;
use crate::toolkit::libraries;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

impl Nvcc<'_> {
    pub(super) fn link(&self, mut objects: Vec<PathBuf>) -> Result<(), Stop> {
        let Invocation { phase, asks_for_device_link, skips_device_link, .. } = self.invocation;
        let needs_device_link = asks_for_device_link || phase == Phase::Link && !skips_device_link;
        let device_object = if needs_device_link { self.link_device_code(&objects)? } else { None };
        match phase {
            Phase::DeviceLink => self.write_device_object(device_object),
            Phase::Archive => {
                objects.extend(device_object);
                self.archive(&objects)
            }
            _ => {
                objects.extend(device_object);
                self.link_program(&objects)
            }
        }
    }

    fn output_or(&self, name: &str) -> PathBuf {
        self.invocation.output.clone().unwrap_or_else(|| self.invocation.output_folder.join(name))
    }

    fn device_link(&self) -> DeviceLink<'_> {
        let config = &self.toolkit.config;
        DeviceLink {
            toolchain: &self.toolchain,
            device: config.device,
            targets: &config.targets,
            folder: self.scratch.path(),
        }
    }

    fn link_device_code(&self, objects: &[PathBuf]) -> Result<Option<PathBuf>, Error> {
        if self.invocation.is_dry_run {
            return Ok(None);
        }
        let inputs: Vec<_> = objects.iter().cloned().chain(self.static_libraries()).collect();
        self.device_link()
            .run(&inputs)
            .map_err(|said| Error::Tool(format!("cannot link the device code: {said}")))
    }

    /// The archives that `-l` names in the folders of `-L`.
    fn static_libraries(&self) -> impl Iterator<Item = PathBuf> {
        let values = |flag: &'static str| {
            self.invocation.linker_flags.iter().filter_map(move |word| word.strip_prefix(flag))
        };
        values("-l").filter_map(move |name| {
            let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), str::to_owned);
            values("-L").map(|folder| Path::new(folder).join(&file)).find(|path| path.is_file())
        })
    }

    fn write_device_object(&self, object: Option<PathBuf>) -> Result<(), Stop> {
        if !self.invocation.is_dry_run {
            let object = object.map_or_else(|| self.device_link().empty_object(), Ok).map_err(Error::Tool)?;
            let output = self.output_or("a_dlink.o");
            fs::read(object).and_then(|bytes| fs::write(&output, bytes)).map_err(Error::io(&output))?;
        }
        Ok(())
    }

    fn archive(&self, objects: &[PathBuf]) -> Result<(), Stop> {
        let output = self.output_or("a.a");
        if !self.invocation.is_dry_run && output.is_file() {
            // `ar` would keep the members of an earlier build.
            fs::remove_file(&output).map_err(Error::io(&output))?;
        }
        let mut archiver = Command::new(self.invocation.archiver.as_deref().unwrap_or(Path::new("ar")));
        self.execute(archiver.arg("qcs").args(&self.invocation.archiver_flags).arg(output).args(objects))
    }

    fn link_program(&self, objects: &[PathBuf]) -> Result<(), Stop> {
        let (invocation, output) = (&self.invocation, self.output_or("a.out"));
        let mut linker = self.host_compiler("g++");
        linker
            .args(&invocation.host_flags)
            .arg("-Wl,--start-group")
            .args(objects)
            .args(&invocation.linker_flags);
        linker.arg(self.library_folder_flag()).args([
            "-lcudadevrt",
            "-lcudart_static",
            "-lrt",
            "-lpthread",
            "-ldl",
            "-Wl,--end-group",
        ]);
        let rocm =
            libraries::rocm_folder(&self.toolchain).filter(|_| self.toolkit.config.device == Device::Amd);
        self.execute(linker.args(rocm.map(|folder| joined("-Wl,-rpath,", &folder))).arg("-o").arg(&output))?;
        if invocation.runs {
            self.execute(Command::new(Path::new(".").join(output)).args(&invocation.run_arguments))?;
        }
        Ok(())
    }
}
