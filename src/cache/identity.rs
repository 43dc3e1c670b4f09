//! Tells one build of waveport, and one toolchain, from another that has the same version number.

use super::Key;
use crate::toolchain::Toolchain;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{NativeEndian, ReadCache, elf};
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// This is still the running program after its file has been replaced.
pub const OWN_PROGRAM: &str = "/proc/self/exe";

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

/// The files that this process has mapped, with their addresses.
fn mappings() -> Vec<(std::ops::Range<usize>, PathBuf)> {
    let mapping = |line: &[u8]| {
        let (start, end) = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?.split_once('-')?;
        let address = |text| usize::from_str_radix(text, 16).ok();
        let path = OsStr::from_bytes(&line[memchr::memchr(b'/', line)?..]);
        Some((address(start)?..address(end)?, path.into()))
    };
    fs::read("/proc/self/maps").unwrap_or_default().split(|&byte| byte == b'\n').filter_map(mapping).collect()
}

/// The shared library that holds waveport's code. `None` if the program itself does.
pub fn own_library() -> Option<&'static Path> {
    static LIBRARY: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let address = mappings as *const () as usize;
        let (_, path) = mappings().into_iter().find(|(range, _)| range.contains(&address))?;
        (path != fs::read_link(OWN_PROGRAM).ok()?).then_some(path)
    });
    LIBRARY.as_deref()
}

/// Covers the passes, the name tables and the support headers, which are all built in.
pub fn waveport() -> io::Result<Key> {
    program(own_library().unwrap_or(Path::new(OWN_PROGRAM)))
}

/// Covers clang, lld, the libraries of LLVM that waveport has loaded, and where ROCm is.
pub fn toolchain(toolchain: &Toolchain) -> io::Result<Key> {
    let is_llvm = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().as_bytes();
        name.starts_with(b"libLLVM") || name.starts_with(b"libclang")
    };
    let mut files: Vec<_> = mappings().into_iter().map(|(_, path)| path).filter(is_llvm).collect();
    files.dedup();
    files.sort();
    let clang = toolchain.clang.canonicalize()?;
    // Where clang is only a front for a library, that is beside it.
    let beside = clang.parent().map(|folder| folder.join("../lib")).and_then(|folder| folder.read_dir().ok());
    let is_front_end = |path: &PathBuf| path.to_string_lossy().contains("/libclang-cpp.so") && path.exists();
    files.extend(beside.into_iter().flatten().flatten().map(|it| it.path()).filter(is_front_end).max());
    files.extend([clang, toolchain.lld.clone()]);
    let programs = files.iter().map(|file| program(file)).collect::<io::Result<Vec<_>>>()?;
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
