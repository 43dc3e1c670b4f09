//! Links the device code of relocatable objects, as `nvcc -dlink` does.
//!
//! Such an object carries its bitcode in a section of its own, and leaves two symbols undefined: the image that its
//! start-up code registers, and the place for the handle of that. The link gives all of them one image and one handle.

use super::{Toolchain, run};
use crate::files;
use crate::settings::Device;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol};
use std::collections::BTreeSet;
use std::error::Error;
use std::ffi::OsStr;
use std::fmt::Write;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use waveport_ir::Target;
use waveport_runtime::formats::bundle;

const SECTION: &str = ".waveport.device";
const IMAGE_SYMBOL: &str = "__hip_fatbin_";
const HANDLE_SYMBOL: &str = "__hip_gpubin_handle_";

type Fallible<T> = Result<T, Box<dyn Error>>;

/// A header that puts a bundle of bitcode into the object of the unit that includes it. A final link leaves it out.
pub fn embedding(bitcode: &Path) -> String {
    format!("__asm__(R\"wp(.pushsection {SECTION}, \"e\"\n.incbin {bitcode:?}\n.popsection)wp\");\n")
}

pub struct DeviceLink<'a> {
    pub toolchain: &'a Toolchain,
    pub device: Device,
    pub targets: &'a [Target],
    /// Gets the result and what leads to it.
    pub folder: &'a Path,
}

/// The device code of one object.
struct Part {
    /// Of the units in it that have something to register.
    ids: BTreeSet<String>,
    section: Vec<u8>,
    is_in_archive: bool,
}

/// What some objects and archives hold.
#[derive(Default)]
struct Contents {
    parts: Vec<Part>,
    /// The units that an earlier device link has served.
    linked_ids: BTreeSet<String>,
}

impl DeviceLink<'_> {
    /// The object to link beside `inputs`, unless they need none. The error is what a tool said.
    pub fn run(&self, inputs: &[PathBuf]) -> Result<Option<PathBuf>, String> {
        let link = || -> Fallible<_> {
            let mut contents = Contents::default();
            for path in inputs {
                contents.add_file(path).map_err(|error| format!("{}: {error}", path.display()))?;
            }
            let Contents { mut parts, linked_ids } = contents;
            parts.retain(|part| part.ids.is_disjoint(&linked_ids));
            let ids: BTreeSet<_> = parts.iter().flat_map(|part| &part.ids).collect();
            (!ids.is_empty()).then(|| self.object(&ids, &self.image(&parts)?)).transpose()
        };
        link().map_err(|error| error.to_string())
    }

    /// An object that defines nothing, for a build that expects one where no code is relocatable.
    pub fn empty_object(&self) -> Result<PathBuf, String> {
        self.object(&BTreeSet::new(), &[]).map_err(|error| error.to_string())
    }

    fn image(&self, parts: &[Part]) -> Fallible<Vec<u8>> {
        let mut code_objects = Vec::new();
        for &target in self.targets {
            let inputs = self.stage(parts, target)?;
            let lld = |flags: &[&str]| {
                let mut lld = Command::new(&self.toolchain.lld);
                lld.current_dir(self.folder)
                    .args(["--threads=1", "-o", "device.out"])
                    .args(flags)
                    .args(&inputs);
                run(lld.arg(format!("-plugin-opt=mcpu={target}")))?;
                Fallible::Ok(fs::read(self.folder.join("device.out"))?)
            };
            // The CPU device runs the bitcode, but only this link finds the symbols that nothing defines.
            let whole = [
                "-shared",
                "--no-undefined",
                "--lto-O3",
                "--lto-CGO3",
                "-plugin-opt=-amdgpu-internalize-symbols",
            ];
            let code_object = lld(&whole)?;
            if self.device == Device::Cpu {
                // The device needs the code unoptimised, as that of a single unit is.
                return lld(&["--relocatable", "--lto-emit-llvm", "--lto-newpm-passes=no-op-module"]);
            }
            code_objects.push((target.to_string(), code_object));
        }
        let entries: Vec<_> = code_objects.iter().map(|(target, code)| (target.clone(), &code[..])).collect();
        Ok(bundle::write(&entries))
    }

    /// Writes each unit's bitcode into the folder, and returns lld's arguments for them.
    fn stage(&self, parts: &[Part], target: Target) -> Fallible<Vec<String>> {
        let mut arguments = Vec::new();
        for part in parts {
            // `ld -r` joins the sections of several objects.
            for start in memchr::memmem::find_iter(&part.section, bundle::MAGIC) {
                let entries = bundle::read(&part.section[start..]).unwrap_or_default();
                let found = entries.iter().find(|(name, _)| *name == target.to_string());
                let (_, bitcode) = found.ok_or(format!("an object was not compiled for {target}"))?;
                let name = format!("device-{}.bc", arguments.len());
                files::write(&self.folder.join(&name), bitcode)?;
                if part.is_in_archive && part.ids.is_empty() {
                    arguments.extend(["--start-lib".to_owned(), name, "--end-lib".to_owned()]);
                } else {
                    arguments.push(name);
                }
            }
        }
        Ok(arguments)
    }

    fn object(&self, ids: &BTreeSet<&String>, image: &[u8]) -> Fallible<PathBuf> {
        let mut text = String::from(".section .note.GNU-stack, \"\", @progbits\n");
        let places = [
            (".section .hip_fatbin, \"a\"\n.p2align 12", IMAGE_SYMBOL, ".incbin \"device.image\""),
            (".bss\n.p2align 3", HANDLE_SYMBOL, ".zero 8"),
        ];
        for (section, symbol, contents) in places {
            writeln!(text, "{section}")?;
            for id in ids {
                writeln!(text, ".globl {symbol}{id}\n.hidden {symbol}{id}\n{symbol}{id}:")?;
            }
            writeln!(text, "{contents}")?;
        }
        files::write(&self.folder.join("device.image"), image)?;
        files::write(&self.folder.join("device.s"), text.as_bytes())?;
        run(Command::new(&self.toolchain.clang)
            .current_dir(self.folder)
            .args(["-c", "device.s", "-o", "device.o"]))?;
        Ok(self.folder.join("device.o"))
    }
}

impl Contents {
    /// Shared libraries and linker scripts add nothing.
    fn add_file(&mut self, path: &Path) -> Fallible<()> {
        let bytes = fs::read(path)?;
        let Ok(archive) = ArchiveFile::parse(&*bytes) else { return self.add_object(&bytes, false) };
        for member in archive.members() {
            let member = member?;
            if member.is_thin() {
                self.add_object(&fs::read(path.with_file_name(OsStr::from_bytes(member.name())))?, true)?;
            } else {
                self.add_object(member.data(&*bytes)?, true)?;
            }
        }
        Ok(())
    }

    fn add_object(&mut self, bytes: &[u8], is_in_archive: bool) -> Fallible<()> {
        let Ok(object) = object::File::parse(bytes) else { return Ok(()) };
        let mut ids = BTreeSet::new();
        for symbol in object.symbols().filter(ObjectSymbol::is_global) {
            let id = symbol.name().ok().and_then(|name| name.strip_prefix(IMAGE_SYMBOL));
            if symbol.is_undefined() { &mut ids } else { &mut self.linked_ids }.extend(id.map(str::to_owned));
        }
        if let Some(section) = object.section_by_name(SECTION) {
            let part = Part { ids, section: section.data()?.to_vec(), is_in_archive };
            // A command may name a library twice, or an object and a library that holds it.
            if self.parts.iter().all(|earlier| earlier.section != part.section) {
                self.parts.push(part);
            }
        }
        Ok(())
    }
}
