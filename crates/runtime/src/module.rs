//! Compiled output, and the choice of its code for a device.

use crate::driver::{Code, Handle};
use crate::formats::{self, bundle, code_object, manifest, ptx};
use crate::{Device, Error, ErrorKind, Instruction, Kernel, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// The kernels that [`Device::load`] found for a device.
///
/// A file's code goes to the device when the first of its kernels is asked for. Those kernels share its variables.
#[derive(Debug)]
pub struct Module {
    device: Device,
    path: PathBuf,
    instructions: Vec<Instruction>,
    files: Vec<File>,
}

#[derive(Debug)]
struct File {
    name: String,
    source: Source,
    loaded: Mutex<Option<Arc<Loaded>>>,
}

#[derive(Debug)]
enum Source {
    Unread(PathBuf),
    Ready(Code),
}

/// One file's code on a device.
#[derive(Debug)]
pub(crate) struct Loaded {
    pub device: Device,
    pub handle: Handle,
    /// HIP reads the image again when a kernel is first used.
    _code: Code,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // One of its kernels may still be running.
        let _ = self.device.synchronize();
        let _ = self.device.driver().unload(self.handle);
    }
}

impl Module {
    pub(crate) fn load(device: &Device, path: &Path) -> Result<Self> {
        let mut module = Self {
            device: device.clone(),
            path: path.to_owned(),
            instructions: Vec::new(),
            files: Vec::new(),
        };
        if path.is_dir() {
            module.read_manifest(&path.join("manifest.json"))?;
        } else if path.extension().is_some_and(|ending| ending == "json") {
            module.read_manifest(path)?;
        } else {
            module.read_bare().map_err(|cause| Error::load(path, cause))?;
        }
        Ok(module)
    }

    fn add(&mut self, name: String, source: Source, instructions: Vec<Instruction>) {
        self.instructions.extend(instructions.into_iter().map(|it| Instruction { file: name.clone(), ..it }));
        self.files.push(File { name, source, loaded: Mutex::new(None) });
    }

    fn read_manifest(&mut self, path: &Path) -> Result<()> {
        // Files are read later, when the working directory may be another.
        let absolute = std::path::absolute(path).map_err(|cause| Error::load(path, cause))?;
        let folder = absolute.parent().unwrap_or(&absolute);
        let text = std::fs::read(path).map_err(|cause| Error::load(path, cause))?;
        let manifest = manifest::read(&text).map_err(|cause| Error::load(path, cause))?;
        for file in &manifest.files {
            let Some(code) = self.best(file.code_objects.iter().map(|code| (code.target.as_str(), code)))
            else {
                continue;
            };
            let source = match self.device.info().is_cpu() {
                true => Source::Ready(Code::Port { folder: folder.to_owned(), file: file.output.clone() }),
                false => Source::Unread(folder.join(&code.path)),
            };
            self.add(file.source.clone(), source, file.instructions(&code.target));
        }
        if self.files.is_empty() {
            let all = manifest.files.iter().flat_map(|file| &file.code_objects);
            return Err(Error::load(path, self.no_code(all.map(|code| code.target.as_str()))));
        }
        Ok(())
    }

    fn read_bare(&mut self) -> std::result::Result<(), String> {
        let bytes = std::fs::read(&self.path).map_err(|cause| cause.to_string())?;
        if self.device.info().is_cpu() {
            return Err("the CPU device runs no machine code and no PTX; load the output folder".to_owned());
        }
        let mut image = &bytes[..];
        if bytes.starts_with(bundle::MAGIC) {
            let entries = bundle::read(&bytes).ok_or("the bundle is damaged")?;
            image = (self.best(entries.iter().copied()))
                .ok_or_else(|| self.no_code(entries.iter().map(|(target, _)| *target)))?;
        }
        let (target, instructions) = if image.starts_with(b"\x7fELF") {
            let metadata = code_object::read(image)?;
            (metadata.target, metadata.kernels.iter().map(code_object::Kernel::instruction).collect())
        } else {
            let ptx = ptx::read(&String::from_utf8_lossy(image))?;
            (ptx.target, ptx.entries.iter().map(ptx::Entry::instruction).collect())
        };
        self.best([(target.as_str(), ())]).ok_or_else(|| self.no_code([target.as_str()]))?;
        self.add(self.path.display().to_string(), Source::Ready(Code::image(image.to_vec())), instructions);
        Ok(())
    }

    fn best<'a, T>(&self, offered: impl IntoIterator<Item = (&'a str, T)>) -> Option<T> {
        let device = self.device.info();
        let rank = |target: &str| match device.is_cpu() {
            // One HIP text serves every AMD target.
            true => target.starts_with("gfx").then_some(u32::from(target == device.architecture)),
            false => formats::fitness(target, &device.architecture),
        };
        let ranked = offered.into_iter().filter_map(|(target, item)| Some((rank(target)?, item)));
        ranked.max_by_key(|(rank, _)| *rank).map(|(_, item)| item)
    }

    fn no_code<'a>(&self, targets: impl IntoIterator<Item = &'a str>) -> String {
        let (targets, wanted) = (listed(targets), &self.device.info().architecture);
        match targets.as_str() {
            "" => format!("it has no code; compile with `--arch {wanted}`, and with `object` in `--emit`"),
            _ => format!(
                "it has code for {targets}, and the device is {wanted}; compile with `--arch {wanted}`"
            ),
        }
    }

    /// One for each kernel of each group, in the manifest's order.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The kernel with this name, such as `solver::step<float>`, or with this symbol.
    ///
    /// Namespaces and template arguments may be left out where one kernel remains.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let wanted = formats::compact(name);
        let is_named = |it: &Instruction| it.symbol == name || formats::compact(&it.kernel) == wanted;
        let is_abbreviated = |it: &Instruction| {
            let full = formats::compact(&it.kernel);
            let plain = full.split('<').next().unwrap_or_default();
            let scopes = plain.match_indices("::").map(|(at, _)| at + 2);
            scopes.chain([0]).any(|start| full[start..] == wanted || plain[start..] == wanted)
        };
        let mut found: Vec<_> = self.instructions.iter().filter(|it| is_named(it)).collect();
        if found.is_empty() {
            found = self.instructions.iter().filter(|it| is_abbreviated(it)).collect();
        }
        let path = self.path.display();
        let message = match found[..] {
            // A kernel has an instruction for each of its launches.
            [first, ..] if found.iter().all(|it| (&it.file, &it.symbol) == (&first.file, &first.symbol)) => {
                return self.kernel_of(first);
            }
            [] => {
                let names = listed(self.instructions.iter().map(|it| it.kernel.as_str()));
                format!("{path} has no kernel `{name}` for this device; it has: {names}")
            }
            _ => {
                let each: Vec<_> =
                    found.iter().map(|it| format!("{} ({} in {})", it.kernel, it.symbol, it.file)).collect();
                format!("{path} has several kernels `{name}`: {}", listed(each.iter().map(String::as_str)))
            }
        };
        Err(Error::new(ErrorKind::Name, message))
    }

    /// The kernel of one of [`instructions`](Self::instructions), unless that [`is_fused`](Instruction::is_fused).
    pub fn kernel_of(&self, instruction: &Instruction) -> Result<Kernel> {
        if instruction.is_fused {
            let message = format!(
                "`{}` is a fused kernel, whose conditions only its launcher in the emitted source checks; \
                 launch the kernels that it was made from",
                instruction.kernel
            );
            return Err(Error::new(ErrorKind::Name, message));
        }
        self.any_kernel_of(instruction)
    }

    /// The caller answers for the conditions of a fused kernel.
    pub(crate) fn any_kernel_of(&self, instruction: &Instruction) -> Result<Kernel> {
        // A changed instruction would let a launch pass arguments that the code does not take.
        let file = self.files.iter().find(|file| file.name == instruction.file);
        let Some(file) = file.filter(|_| self.instructions.contains(instruction)) else {
            let message =
                format!("this instruction for `{}` is not of {}", instruction.kernel, self.path.display());
            return Err(Error::new(ErrorKind::Name, message));
        };
        let mut loaded = file.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let code = match &*loaded {
            Some(code) => code,
            None => loaded.insert(self.put_on_device(file)?),
        };
        Kernel::new(Arc::clone(code), instruction)
    }

    fn put_on_device(&self, file: &File) -> Result<Arc<Loaded>> {
        let (code, path) = match &file.source {
            Source::Ready(code) => (code.clone(), &self.path),
            Source::Unread(path) => {
                (self.read_image(file, path).map_err(|cause| Error::load(path, cause))?, path)
            }
        };
        let handle = self.device.driver().load(&code).map_err(|cause| Error::load(path, cause))?;
        Ok(Arc::new(Loaded { device: self.device.clone(), handle, _code: code }))
    }

    /// A driver is told no lengths, neither an image's nor an argument's, so the code must be what the manifest says.
    fn read_image(&self, file: &File, path: &Path) -> std::result::Result<Code, String> {
        let image = std::fs::read(path).map_err(|cause| cause.to_string())?;
        let own: Vec<_> = match self.device.info().is_nvidia() {
            true => ptx::read(&String::from_utf8_lossy(&image))?
                .entries
                .iter()
                .map(ptx::Entry::instruction)
                .collect(),
            false => {
                code_object::read(&image)?.kernels.iter().map(code_object::Kernel::instruction).collect()
            }
        };
        let sizes = |it: &Instruction| {
            it.parameters
                .iter()
                .map(|parameter| parameter.size)
                .chain(it.takes_thread_count.then_some(4))
                .collect::<Vec<_>>()
        };
        let agrees =
            |it: &Instruction| own.iter().any(|other| other.symbol == it.symbol && sizes(other) == sizes(it));
        match self.instructions.iter().find(|it| it.file == file.name && !agrees(it)) {
            Some(stale) => Err(format!("its `{}` is not the manifest's; compile it again", stale.kernel)),
            None => Ok(Code::image(image)),
        }
    }
}

fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(BTreeSet::from_iter(names)).join(", ")
}
