//! Finds and calls NVRTC, through cudarc.
#![allow(unsafe_code, reason = "calls of NVRTC")]

use crate::Error;
use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The first that gives a binary's statistics. cudarc panics on a function that a library lacks.
const OLDEST: u32 = 11_020;

pub struct Nvrtc {
    pub library: PathBuf,
    /// As `CUDA_VERSION` has it.
    pub version: u32,
    /// The toolkit's headers, if they are beside it.
    pub include_dirs: Vec<PathBuf>,
}

/// Where `waveport setup --nvrtc` puts its copy.
pub fn user_folder() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("waveport/cuda"))
}

fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os);
    let of_nvcc = which::which("nvcc")
        .ok()
        .and_then(|nvcc| Some(nvcc.canonicalize().ok()?.ancestors().nth(2)?.to_owned()));
    let fetched = user_folder().map(|folder| folder.join("nvidia/cu13"));
    named
        .filter(|it| !it.is_empty())
        .map(PathBuf::from)
        .chain(of_nvcc)
        .chain(["/usr/local/cuda".into()])
        .chain(fetched)
}

/// Loads the first library in `folder` that matches, for good. It is then found by its name alone.
fn preload(folder: &Path, pattern: &str) -> bool {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    let mut paths = glob::glob(&pattern).into_iter().flatten().flatten();
    paths.any(|path| {
        // SAFETY: the name is terminated. This runs the initialisers of a library that the user has installed.
        CString::new(path.as_os_str().as_bytes())
            .is_ok_and(|path| !unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) }.is_null())
    })
}

impl Nvrtc {
    /// `WAVEPORT_NVRTC` is taken at its word. Without it, the loader's path comes before the toolkits.
    pub fn find() -> Result<&'static Self, Error> {
        static FOUND: OnceLock<Nvrtc> = OnceLock::new();
        if let Some(found) = FOUND.get() {
            return Ok(found);
        }
        // SAFETY: this loads NVIDIA's library by its own name.
        let is_present = || unsafe { sys::is_culib_present() };
        let is_in = |folder: &Path| preload(folder, "libnvrtc.so*") && is_present();
        let named = std::env::var_os("WAVEPORT_NVRTC").filter(|it| !it.is_empty()).map(PathBuf::from);
        let (is_loaded, part) = match &named {
            Some(folder) => {
                (is_in(folder), format!("NVRTC in {} (named by WAVEPORT_NVRTC)", folder.display()))
            }
            None => {
                let mut folders = toolkits().flat_map(|root| [root.join("lib64"), root.join("lib")]);
                let part = "NVRTC 11.2 or later (libnvrtc.so, on the loader's path or under CUDA_PATH)";
                (is_present() || folders.any(|folder| is_in(&folder)), part.to_owned())
            }
        };
        let install = "waveport setup --nvrtc".to_owned();
        let found = is_loaded.then(Self::describe).flatten().ok_or(Error::MissingTool { part, install })?;
        let is_here = |folder: &PathBuf| {
            let own = found.library.file_name().and_then(|name| folder.join(name).canonicalize().ok());
            own.as_ref() == Some(&found.library)
        };
        if !named.as_ref().is_none_or(is_here) {
            let other = found.library.display();
            let advice = "put the folder on LD_LIBRARY_PATH";
            return Err(Error::Usage(format!("the loader prefers {other} to WAVEPORT_NVRTC; {advice}")));
        }
        Ok(FOUND.get_or_init(|| found))
    }

    /// The library must be present.
    fn describe() -> Option<Self> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the library is present, and `dladdr` fills `place` and names the library when it succeeds.
        let library = unsafe {
            let function = sys::culib().get::<unsafe extern "C" fn()>("nvrtcVersion").ok()?;
            sys::nvrtcVersion(&mut major, &mut minor).result().ok()?;
            let mut place = std::mem::zeroed();
            (libc::dladdr(*function as _, &mut place) != 0).then_some(())?;
            Path::new(OsStr::from_bytes(CStr::from_ptr(place.dli_fname).to_bytes())).canonicalize().ok()?
        };
        // NVRTC opens this by name.
        preload(library.parent()?, &format!("libnvrtc-builtins.so.{major}.{minor}"));
        // The last place is where pip has them for CUDA 12.
        let places =
            ["../include", "../include/cccl", "../../cuda_runtime/include", "../../cuda_cccl/include"];
        let beside = places.iter().filter_map(|place| library.with_file_name(place).canonicalize().ok());
        let is_of_cuda =
            |folder: &PathBuf| ["cuda_fp16.h", "cuda/std"].iter().any(|it| folder.join(it).exists());
        let (include_dirs, version) =
            (beside.filter(is_of_cuda).collect(), (1000 * major + 10 * minor) as u32);
        (version >= OLDEST).then_some(Self { library, version, include_dirs })
    }

    /// The PTX if there is one, and the log. `headers` are names and texts, and `instances` names such as `kernel<float>`.
    pub fn compile(
        &self,
        main: &[u8],
        headers: &[(String, Vec<u8>)],
        instances: &[&str],
        flags: &[String],
    ) -> (Option<String>, String) {
        let c_string = |bytes: &[u8]| {
            CString::new(Vec::from_iter(bytes.iter().map(|&byte| if byte == 0 { b' ' } else { byte })))
                .unwrap_or_default()
        };
        let addresses = |strings: &[CString]| Vec::from_iter(strings.iter().map(|it| it.as_ptr()));
        let (names, texts): (Vec<_>, Vec<_>) =
            headers.iter().map(|(name, text)| (c_string(name.as_bytes()), c_string(text))).unzip();
        let (main, flags) = (c_string(main), Vec::from_iter(flags.iter().map(|it| c_string(it.as_bytes()))));
        let instances: Vec<_> = instances.iter().map(|it| c_string(it.as_bytes())).collect();
        let mut program = std::ptr::null_mut();
        // SAFETY: the library is present. Every string is terminated and outlives the program, and each list has the
        // length that is given with it.
        unsafe {
            let (count, texts, names) = (names.len() as i32, addresses(&texts), addresses(&names));
            let name = c"waveport".as_ptr();
            let created = sys::nvrtcCreateProgram(
                &mut program,
                main.as_ptr(),
                name,
                count,
                texts.as_ptr(),
                names.as_ptr(),
            );
            if created != nvrtcResult::NVRTC_SUCCESS {
                return (None, format!("nvrtc: error: {created:?}"));
            }
            let added = instances
                .iter()
                .try_for_each(|it| sys::nvrtcAddNameExpression(program, it.as_ptr()).result());
            let compile = |()| {
                sys::nvrtcCompileProgram(program, flags.len() as i32, addresses(&flags).as_ptr()).result()
            };
            let compiled = added.and_then(compile);
            let log = text(program, sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog);
            let ptx = compiled.map(|()| text(program, sys::nvrtcGetPTXSize, sys::nvrtcGetPTX));
            sys::nvrtcDestroyProgram(&mut program);
            match ptx {
                Err(error) if log.trim().is_empty() => (None, format!("nvrtc: error: {:?}", error.0)),
                ptx => (ptx.ok(), log),
            }
        }
    }
}

/// # Safety
/// The program must be alive, and `get` must write as many bytes as `size` says.
unsafe fn text(
    program: nvrtcProgram,
    size: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
    get: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
) -> String {
    let (mut length, mut bytes) = (0, Vec::new());
    // SAFETY: the caller's promise.
    unsafe {
        if size(program, &mut length) == nvrtcResult::NVRTC_SUCCESS {
            bytes.resize(length + 1, 0u8);
            get(program, bytes.as_mut_ptr().cast());
        }
    }
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned()
}
