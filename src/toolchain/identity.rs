//! Tells one build of waveport, and one toolchain, from another that has the same version number.

use super::Toolchain;
use crate::Error;
use crate::cache::Key;
use crate::process::own_code;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{NativeEndian, ReadCache, elf};
use serde::{Deserialize, Serialize};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// Variables that change what clang or lld reads or does.
const ENVIRONMENT: [&str; 11] = [
    "CCC_OVERRIDE_OPTIONS",
    "CLANG_NO_DEFAULT_CONFIG",
    "COMPILER_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "HIP_DEVICE_LIB_PATH",
    "HIP_PATH",
    "LLD_VERSION",
    "OBJCPLUS_INCLUDE_PATH",
    "SOURCE_DATE_EPOCH",
];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Identity {
    /// Covers the passes, the name tables and the support headers, which are all built in.
    pub waveport: Key,
    /// Covers clang, lld, the libraries of LLVM that waveport loads, and where ROCm is.
    pub toolchain: Key,
}

impl Identity {
    pub fn of(toolchain: &Toolchain) -> Result<Self, Error> {
        Ok(Self {
            waveport: program(own_code()).map_err(Error::io(own_code()))?,
            toolchain: tools(toolchain)?,
        })
    }
}

fn tools(toolchain: &Toolchain) -> Result<Key, Error> {
    let mut files = Vec::from(waveport_clang::LIBRARIES.map(PathBuf::from));
    let clang = toolchain.clang.canonicalize().map_err(Error::io(&toolchain.clang))?;
    // Where clang is only a front for a library, that is beside it.
    let beside = clang.parent().map(|folder| folder.join("../lib")).and_then(|folder| folder.read_dir().ok());
    let is_front_end = |path: &PathBuf| path.to_string_lossy().contains("/libclang-cpp.so") && path.exists();
    files.extend(beside.into_iter().flatten().flatten().map(|it| it.path()).filter(is_front_end).max());
    files.extend([clang, toolchain.lld.clone()]);
    let programs =
        files.iter().map(|file| program(file).map_err(Error::io(file))).collect::<Result<Vec<_>, _>>()?;
    Ok(Key::of(&(programs, format!("{toolchain:?}"), ENVIRONMENT.map(std::env::var_os))))
}

/// The linker's hash of the contents where there is one, since reading all of LLVM takes longer than a hit.
fn program(path: &Path) -> io::Result<Key> {
    let file = fs::File::open(path)?;
    let size = file.metadata()?.len();
    build_id(&ReadCache::new(file)).map_or_else(|| Key::of_file(path), |id| Ok(Key::of(&(id, size))))
}

/// `object::File` would read the symbol tables first.
fn build_id(file: &ReadCache<fs::File>) -> Option<&[u8]> {
    let segments =
        elf::FileHeader64::<NativeEndian>::parse(file).ok()?.program_headers(NativeEndian, file).ok()?;
    let mut notes =
        segments.iter().filter_map(|it| it.notes(NativeEndian, file).ok()?).flatten().map_while(Result::ok);
    let id =
        notes.find(|it| it.name() == elf::ELF_NOTE_GNU && it.n_type(NativeEndian) == elf::NT_GNU_BUILD_ID)?;
    Some(id.desc())
}
