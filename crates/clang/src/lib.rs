//! clang's front end and lld as libraries. Starting either program costs more than its work on most files does, and
//! neither clang nor libclang yields both a tree and bitcode.
//!
//! `cpp/` does the work. It is loaded on first use, so that a run which compiles nothing loads no clang.
#![allow(unsafe_code, reason = "the edge to the C++ side")]

use libloading::Library;
use rustix::fs::{MemfdFlags, memfd_create};
use std::ffi::{CString, OsString, c_char, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{NonNull, null_mut};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// The files of LLVM, of libclang and of clang's C++ interface, which this crate was built against.
pub const LIBRARIES: [&str; 3] =
    [env!("WAVEPORT_LLVM"), env!("WAVEPORT_LIBCLANG"), env!("WAVEPORT_FRONT_END")];

#[repr(C)]
struct RawCommand {
    arguments: *const *const c_char,
    count: usize,
    folder: *const c_char,
}

#[repr(C)]
struct Sink<'a> {
    append: unsafe extern "C" fn(&mut Vec<u8>, *const u8, usize),
    list: &'a mut Vec<u8>,
}

impl<'a> Sink<'a> {
    fn to(list: &'a mut Vec<u8>) -> Self {
        unsafe extern "C" fn append(list: &mut Vec<u8>, bytes: *const u8, count: usize) {
            if count > 0 {
                // SAFETY: the C++ side passes the parts of a live string.
                list.extend_from_slice(unsafe { std::slice::from_raw_parts(bytes, count) });
            }
        }
        Self { append, list }
    }
}

/// How far a reading is, for another thread to watch.
#[repr(C)]
pub struct Progress {
    steps: AtomicU32,
    is_expanding: AtomicBool,
}

impl Progress {
    pub const fn none() -> Self {
        Self { steps: AtomicU32::new(0), is_expanding: AtomicBool::new(false) }
    }

    /// Has some work count as one expansion.
    pub fn expand<T>(&self, work: impl FnOnce() -> T) -> T {
        self.steps.fetch_add(1, Relaxed);
        self.is_expanding.store(true, Relaxed);
        let result = work();
        self.is_expanding.store(false, Relaxed);
        result
    }

    /// A number that stays the same while a macro or a template expands to no end. `None` if none is being expanded.
    pub fn of_expansion(&self) -> Option<u32> {
        self.is_expanding.load(Relaxed).then(|| self.steps.load(Relaxed))
    }
}

struct FrontEnd {
    compile: unsafe extern "C" fn(RawCommand, Sink<'_>, Sink<'_>) -> bool,
    read: unsafe extern "C" fn(RawCommand, bool, &Progress, &mut *mut c_void, Sink<'_>) -> *mut c_void,
    finish: unsafe extern "C" fn(NonNull<c_void>, Sink<'_>) -> bool,
    dispose: unsafe extern "C" fn(NonNull<c_void>, *mut c_void),
    link: unsafe extern "C" fn(RawCommand, Sink<'_>) -> bool,
    sort_variables: unsafe extern "C" fn(*mut c_void),
    _library: Library,
    /// The loader knows the library by this descriptor's number, which no other file may get.
    _file: File,
}

impl FrontEnd {
    fn get() -> Result<&'static Self, String> {
        static LOADED: LazyLock<Result<FrontEnd, String>> =
            LazyLock::new(|| FrontEnd::load().map_err(|error| format!("cannot load clang: {error}")));
        LOADED.as_ref().map_err(String::clone)
    }

    fn load() -> Result<Self, Box<dyn std::error::Error>> {
        let mut file = File::from(memfd_create("waveport-clang", MemfdFlags::CLOEXEC)?);
        file.write_all(include_bytes!(concat!(env!("OUT_DIR"), "/front_end.so")))?;
        // SAFETY: the library is this crate's own, and the fields have the types of its functions.
        unsafe {
            let library = Library::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
            Ok(Self {
                compile: *library.get(b"waveport_compile")?,
                read: *library.get(b"waveport_read")?,
                finish: *library.get(b"waveport_finish")?,
                dispose: *library.get(b"waveport_dispose")?,
                link: *library.get(b"waveport_link")?,
                sort_variables: *library.get(b"waveport_sort_variables")?,
                _library: library,
                _file: file,
            })
        }
    }
}

/// What the clang program would be started with. LLVM's target must have been initialised.
#[derive(Clone, Copy)]
pub struct Command<'a> {
    /// Without the program's name. They must need one run of the compiler, and no other tool.
    pub arguments: &'a [OsString],
    /// Where relative paths start from.
    pub folder: &'a Path,
}

impl Command<'_> {
    /// Returns the precompiled header, the LLVM IR or the object that the command makes, if any, and clang's warnings. The
    /// error is what clang said.
    pub fn compile(self) -> Result<(Vec<u8>, String), String> {
        let (front_end, mut output) = (FrontEnd::get()?, Vec::new());
        let ((), warnings) = self.call(|command, messages| {
            // SAFETY: the command's strings outlive the call.
            unsafe { (front_end.compile)(command, Sink::to(&mut output), messages) }.then_some(())
        })?;
        Ok((output, warnings))
    }

    /// Reads the file into a tree, whatever errors it has. With `generates_code`, the reading can yield bitcode too.
    pub fn read(self, generates_code: bool, progress: &'static Progress) -> Result<Reading, String> {
        let (front_end, mut unit) = (FrontEnd::get()?, null_mut());
        let (raw, _) = self.call(|command, messages| {
            // SAFETY: the command's strings outlive the call, and the reading keeps copies.
            NonNull::new(unsafe { (front_end.read)(command, generates_code, progress, &mut unit, messages) })
        })?;
        Ok(Reading { front_end, raw, unit })
    }

    fn call<T>(
        self,
        function: impl FnOnce(RawCommand, Sink<'_>) -> Option<T>,
    ) -> Result<(T, String), String> {
        let terminated = |bytes: &[u8]| CString::new(bytes).map_err(|_| "an option holds a zero byte");
        let arguments = self.arguments.iter().map(|argument| terminated(argument.as_bytes()));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        let folder = terminated(self.folder.as_os_str().as_bytes())?;
        let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let command =
            RawCommand { arguments: pointers.as_ptr(), count: pointers.len(), folder: folder.as_ptr() };
        let mut messages = Vec::new();
        let result = function(command, Sink::to(&mut messages));
        let said = String::from_utf8_lossy(&messages).into_owned();
        match result {
            Some(result) => Ok((result, said)),
            None => Err(said),
        }
    }
}

/// Does what `ld.lld` would. The paths must be absolute, and the error is what it said.
///
/// # Safety
/// No other thread may use LLVM meanwhile, since lld resets its options.
pub unsafe fn link(arguments: &[OsString]) -> Result<(), String> {
    let front_end = FrontEnd::get()?;
    let linked = Command { arguments, folder: Path::new("/") }.call(|command, messages| {
        // SAFETY: the command's strings outlive the call, and the caller vouches for the threads.
        unsafe { (front_end.link)(command, messages) }.then_some(())
    });
    linked.map(drop)
}

/// Puts the device's variables in the order of their names. clang's order can differ from run to run.
///
/// # Safety
/// `module` must be a live `LLVMModuleRef` that no other thread uses.
pub unsafe fn sort_variables(module: *mut c_void) -> Result<(), String> {
    // SAFETY: the caller vouches for the module.
    unsafe { (FrontEnd::get()?.sort_variables)(module) };
    Ok(())
}

/// A file that clang has read.
pub struct Reading {
    front_end: &'static FrontEnd,
    raw: NonNull<c_void>,
    unit: *mut c_void,
}

impl Reading {
    /// A `CXTranslationUnit` for libclang's queries. It is empty once the reading is dropped, and must then be given to
    /// `clang_disposeTranslationUnit`.
    pub fn unit(&self) -> *mut c_void {
        self.unit
    }

    /// The same bitcode as [`Command::compile`] gives. `None` after an error, and the second time.
    pub fn bitcode(&mut self) -> Option<Vec<u8>> {
        let mut output = Vec::new();
        // SAFETY: the reading is live.
        unsafe { (self.front_end.finish)(self.raw, Sink::to(&mut output)) }.then_some(output)
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        // SAFETY: both are live, and the reading is not used again.
        unsafe { (self.front_end.dispose)(self.raw, self.unit) };
    }
}
