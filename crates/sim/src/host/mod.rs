//! Runs a native program in this process, with the CPU device as its HIP runtime.
//!
//! The program is a shared object that has a `main`. It is linked against a small library built from
//! [`shim_source`], whose functions resolve to the device's entry points when the program is loaded. So
//! nothing has to be installed beside the executable that calls [`run`].
#![allow(unsafe_code)]

mod guard;
mod supervisor;
mod transfers;

use std::convert::Infallible;
use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::fmt::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use serde::{Deserialize, Serialize};

pub use crate::hip::entry_point;
pub use crate::hip::ordering::{MissingWait, Party};
pub(crate) use supervisor::Supervisor;
pub use transfers::{Cause, Origin, Transfer, TransferReader, Writer};

use crate::{Config, Device, Fault, FaultKind, Stats, hip};

/// A program to run, and where to report on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// The device.
    pub config: Config,
    /// The library built from [`shim_source`].
    pub shim: PathBuf,
    /// The shared object with `main`.
    pub program: PathBuf,
    /// Gets a [`Journal`] as JSON when the program exits or is stopped.
    pub journal: PathBuf,
    /// Gets a [`Fault`] as JSON, in place of the one before, each time that a block is found to run for long.
    pub long_run: PathBuf,
    /// Gets the data that comes back from the device, for a [`TransferReader`].
    pub transfers: Option<PathBuf>,
}

/// What became of a program.
#[derive(Debug, Serialize, Deserialize)]
pub struct Journal {
    /// What its kernels did.
    pub stats: Stats,
    /// Why the device stopped it, if it did.
    pub stop: Option<Stop>,
    /// The demangled names of its kernels that never ran.
    pub unlaunched: Vec<String>,
    /// The first read of unset device memory by each kernel, if fresh memory held zeros and transfers were recorded.
    pub unset_reads: Vec<Fault>,
    /// Whether [`Config::steady_rounding`] could change a result.
    pub rounds_freely: bool,
    /// What the sanitizer has found, once for each place in the source.
    pub flaws: Vec<Flaw>,
}

/// Something that a program may get away with on one GPU and not on another.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Flaw {
    Kernel { fault: Fault, launch: Vec<u64> },
    MissingWait(MissingWait),
}

impl Flaw {
    fn repeats(&self, other: &Flaw) -> bool {
        match (self, other) {
            (Flaw::Kernel { fault, .. }, Flaw::Kernel { fault: other, .. }) => {
                fault.trace == other.trace
                    && std::mem::discriminant(&fault.kind) == std::mem::discriminant(&other.kind)
            }
            (Flaw::MissingWait(own), Flaw::MissingWait(other)) => {
                (&own.earlier.call, &own.later.call) == (&other.earlier.call, &other.later.call)
            }
            _ => false,
        }
    }
}

/// Why a program was stopped. Stacks are host calls, innermost first, as offsets into the program.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs)]
pub enum Stop {
    /// In a kernel.
    #[error("{fault}")]
    Kernel { fault: Fault, launch: Vec<u64> },
    /// In a call of the runtime.
    #[error("{kind}")]
    Call { kind: FaultKind, stack: Vec<u64> },
    /// Its device code could not be loaded, or its transfers could not be recorded.
    #[error("{message}")]
    Other { message: String, stack: Vec<u64> },
}

/// Whether a byte may be part of the pattern that fresh memory holds.
pub fn may_be_poison(byte: u8) -> bool {
    crate::memory::POISON.to_le_bytes().contains(&byte)
}

/// Whether a function that a program lacks is HIP's to provide, or that of a library on top of HIP.
pub fn is_hip_function(symbol: &str) -> bool {
    let is_identifier = symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_identifier && ["hip", "__hip", "roc", "nccl"].iter().any(|prefix| symbol.starts_with(prefix))
}

/// C source that defines `functions`. Those that the device lacks stop the program when they are called.
pub fn shim_source<'a>(functions: impl IntoIterator<Item = &'a str>) -> String {
    let mut source =
        String::from("void *(*waveport_find)(const char *);\nvoid (*waveport_missing)(const char *);\n");
    for name in functions {
        let _ = match hip::entry_point(name) {
            Some(_) => writeln!(
                source,
                "static void *find_{name}(void) {{ return waveport_find(\"{name}\"); }}\n\
                 void {name}(void) __attribute__((ifunc(\"find_{name}\")));"
            ),
            None => writeln!(source, "int {name}(void) {{ waveport_missing(\"{name}\"); return 801; }}"),
        };
    }
    source
}

extern "C" fn find(name: *const c_char) -> *const c_void {
    // SAFETY: the shim passes a string literal.
    hip::entry_point(&unsafe { CStr::from_ptr(name) }.to_string_lossy()).unwrap_or(std::ptr::null())
}

extern "C" fn missing(name: *const c_char) {
    // SAFETY: the shim passes a string literal.
    hip::unimplemented(&unsafe { CStr::from_ptr(name) }.to_string_lossy());
}

extern "C" fn at_exit() {
    hip::finish();
}

/// Puts a device behind [`entry_point`]'s functions, for a process that calls them itself. A fault is
/// printed, and ends the process.
pub fn serve(config: Config) {
    install(Device::new(config), Supervisor::default());
}

/// How a library that stands in for HIP's reaches the device.
#[repr(C)]
pub struct Hooks {
    /// The entry point with this name, or null.
    find: extern "C" fn(*const c_char) -> *const c_void,
    /// Stops the program, which has called the function with this name.
    missing: extern "C" fn(*const c_char),
}

/// [`serve`], for a native executable that has loaded this code as a library.
pub fn serve_executable(config: Config) -> &'static Hooks {
    serve(config);
    // SAFETY: the handler is a plain function, and this code is never unloaded.
    unsafe { libc::atexit(at_exit) };
    &Hooks { find, missing }
}

fn install(mut device: Device, supervisor: Supervisor) {
    device.watchdog = Some(supervisor.watchdog());
    hip::install(device, supervisor);
    guard::install();
}

static PROGRAM: OnceLock<CString> = OnceLock::new();

/// Becomes the program: `arguments` starts with its name, and the process exits as it does.
///
/// # Safety
/// This loads and runs native code, which can do anything to the process.
pub unsafe fn run(job: Job, arguments: Vec<OsString>) -> Result<Infallible, Box<dyn std::error::Error>> {
    type Main = unsafe extern "C" fn(c_int, *const *mut c_char, *const *mut c_char) -> c_int;
    unsafe extern "C" {
        static environ: *const *mut c_char;
    }
    let arguments =
        arguments.into_iter().map(|argument| CString::new(argument.into_vec()).map(CString::into_raw));
    let mut arguments = arguments.collect::<Result<Vec<_>, _>>()?;
    let count = c_int::try_from(arguments.len())?;
    arguments.push(std::ptr::null_mut());

    if job.transfers.is_some() || job.config.sanitizes {
        // A checked run reports the use of memory that the program has not set, which the port's clearing would hide.
        // SAFETY: this process has no other thread that reads the environment until the device and the program start.
        unsafe { std::env::set_var("WAVEPORT_NO_CLEARING", "1") };
    }
    let device = Device::tracking_writers(job.config.clone(), job.transfers.is_some());
    install(device, Supervisor::new(&job)?);
    let _ = PROGRAM.set(CString::new(job.program.clone().into_os_string().into_vec())?);

    // SAFETY: the caller answers for the libraries' code, and the shim defines both hooks with these types.
    unsafe {
        // Rust ignores this signal, and a C program expects to die of it.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        // Registered first, so that it runs after the program's own handlers and destructors.
        libc::atexit(at_exit);
        let shim = Library::open(Some(&job.shim), RTLD_NOW | RTLD_GLOBAL)?;
        **shim.get::<*mut *const c_void>(b"waveport_find")? = find as _;
        **shim.get::<*mut *const c_void>(b"waveport_missing")? = missing as _;
        let program = Library::open(Some(&job.program), RTLD_NOW)?;
        libc::exit(program.get::<Main>(b"main")?(count, arguments.as_ptr(), environ))
    }
}

/// The program's calls that led here, innermost first, as offsets that lie within the call instructions.
pub(crate) fn call_stack() -> Vec<u64> {
    const MAX_FRAMES: usize = 24;
    let mut frames = [std::ptr::null_mut(); MAX_FRAMES];
    // SAFETY: the buffer has room for that many frames.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), MAX_FRAMES as c_int) };
    let offset_in_program = |&frame: &*mut c_void| {
        let mut found = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` accepts any address, and on success fills `found` and names the object.
        unsafe {
            let found = (libc::dladdr(frame, found.as_mut_ptr()) != 0).then(|| found.assume_init())?;
            (CStr::from_ptr(found.dli_fname) == PROGRAM.get()?.as_c_str())
                .then(|| frame as u64 - found.dli_fbase as u64 - 1)
        }
    };
    frames[..count.max(0) as usize].iter().filter_map(offset_in_program).collect()
}

/// Writes to the program's own `stdout`, so that device and host output keep their order.
fn print(text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: `stdout` is the C library's stream, and the pointer and length are those of `text`.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}

/// Ends the process without running the program's destructors, which would call the runtime again.
fn terminate() -> ! {
    // SAFETY: neither call has preconditions.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(1)
    }
}
