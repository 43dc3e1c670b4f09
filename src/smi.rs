//! Asks AMD's SMI library, if it is installed, how each card is doing. It has not yet met a real card.
#![allow(unsafe_code, reason = "calls of libamd_smi")]

use serde::Serialize;
use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The state of one of AMD's cards. A figure that the card does not give is `None`.
#[derive(Clone, Debug, Serialize)]
pub struct Card {
    /// Its PCI address, such as `0000:c1:00.0`.
    pub address: Option<String>,
    /// How much of its memory is in use.
    pub used_bytes: Option<u64>,
    /// How much it has.
    pub memory_bytes: Option<u64>,
    /// The clock of its compute units.
    pub graphics_mhz: Option<u16>,
    /// The clock of its memory.
    pub memory_mhz: Option<u16>,
    /// The power that it draws.
    pub watts: Option<u16>,
    /// Which of `video`, `jpeg`, `xgmi` and `pcie` it has metrics for.
    pub metrics: Vec<&'static str>,
}

/// The offsets, in `amdsmi_gpu_metrics_t`, of the fields that move from one major version of the library to the next.
struct Layout {
    version: u32,
    current_power: usize,
    video_activity: usize,
    xgmi_width: usize,
    graphics_clocks: usize,
    jpeg_activity: usize,
    /// Newer cards report their engines for each partition. These two are the first partition's.
    partition_jpeg: usize,
    partition_video: usize,
}

const AVERAGE_POWER: usize = 22;
const GRAPHICS_CLOCK: usize = 54;
const MEMORY_CLOCK: usize = 58;
const PCIE_WIDTH: usize = 74;

const VERSION_25: Layout = Layout {
    version: 25,
    current_power: 120,
    video_activity: 122,
    xgmi_width: 136,
    graphics_clocks: 312,
    jpeg_activity: 352,
    partition_jpeg: 512,
    partition_video: 576,
};
const VERSION_26: Layout = Layout { version: 26, partition_video: 592, ..VERSION_25 };
const VERSION_27: Layout = Layout {
    version: 27,
    current_power: 128,
    video_activity: 130,
    xgmi_width: 144,
    graphics_clocks: 320,
    jpeg_activity: 360,
    partition_jpeg: 528,
    partition_video: 608,
};

/// Over three times the largest of those versions' tables.
const TABLE_BYTES: usize = 16 << 10;
const INIT_AMD_GPUS: u64 = 1 << 1;
const MEMORY_OF_CARD: u32 = 0;

/// 0 is success.
type Status = u32;
type Handle = *mut c_void;

/// The cards that the library lists, or in words why there are none.
pub fn cards() -> Result<Vec<Card>, String> {
    let cards = Smi::load()?.survey()?;
    if cards.is_empty() { Err("AMD's SMI library finds no card".to_owned()) } else { Ok(cards) }
}

struct Smi {
    /// It is never unloaded, since it leaves handlers that run when the process ends.
    library: Handle,
    layout: &'static Layout,
}

impl Smi {
    /// The name holds the major version, so a library whose table is not known is never read.
    fn load() -> Result<Self, String> {
        let rocm =
            std::env::var_os("ROCM_PATH").filter(|root| !root.is_empty()).unwrap_or("/opt/rocm".into());
        for folder in [PathBuf::from(rocm).join("lib"), PathBuf::new()] {
            for layout in [&VERSION_27, &VERSION_26, &VERSION_25] {
                let path = folder.join(format!("libamd_smi.so.{}", layout.version));
                let Ok(path) = CString::new(path.into_os_string().into_vec()) else { continue };
                // SAFETY: the name is terminated. This runs the initialisers of a library that the user has installed.
                let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
                if !library.is_null() {
                    return Ok(Self { library, layout });
                }
            }
        }
        Err("AMD's SMI library (libamd_smi.so.25 to 27) does not load, so no card's state is shown"
            .to_owned())
    }

    /// `Function` must be the type of pointer that `amdsmi.h` gives `name`.
    fn function<Function>(&self, name: &CStr) -> Option<Function> {
        // SAFETY: the library is loaded, and each caller in this file names a function with its own type.
        unsafe {
            let address = libc::dlsym(self.library, name.as_ptr());
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }

    /// `invoke` calls the [function](Self::function) of this name.
    fn call<Function>(&self, name: &CStr, invoke: impl FnOnce(Function) -> Status) -> Result<(), String> {
        let shown = name.to_string_lossy();
        match invoke(self.function(name).ok_or(format!("AMD's SMI library lacks `{shown}`"))?) {
            0 => Ok(()),
            status => {
                Err(format!("AMD's SMI library cannot be used: `{shown}` gives {}", self.words_for(status)))
            }
        }
    }

    fn words_for(&self, status: Status) -> String {
        type Describe = unsafe extern "C" fn(Status, *mut *const c_char) -> Status;
        let mut words = std::ptr::null();
        // SAFETY: the function sets the pointer to a constant string, or leaves it.
        let words = self.function::<Describe>(c"amdsmi_status_code_to_string").and_then(|describe| unsafe {
            describe(status, &mut words);
            (!words.is_null()).then(|| CStr::from_ptr(words).to_string_lossy())
        });
        words.map_or(format!("status {status}"), |words| words.trim_end_matches(['.', ' ']).to_owned())
    }

    fn survey(&self) -> Result<Vec<Card>, String> {
        // SAFETY: it takes flags alone.
        self.call(c"amdsmi_init", |init: unsafe extern "C" fn(u64) -> Status| unsafe {
            init(INIT_AMD_GPUS)
        })?;
        let cards =
            self.processors().map(|processors| processors.into_iter().map(|gpu| self.card(gpu)).collect());
        // SAFETY: no handle is used after this.
        self.call(c"amdsmi_shut_down", |shut_down: unsafe extern "C" fn() -> Status| unsafe { shut_down() })?;
        cards
    }

    fn processors(&self) -> Result<Vec<Handle>, String> {
        type Sockets = unsafe extern "C" fn(*mut u32, *mut Handle) -> Status;
        type Processors = unsafe extern "C" fn(Handle, *mut u32, *mut Handle) -> Status;
        let sockets = handles(|count, room| {
            // SAFETY: `handles` gives a count, and null or room for that many.
            self.call(c"amdsmi_get_socket_handles", |list: Sockets| unsafe { list(count, room) })
        })?;
        let mut processors = Vec::new();
        for socket in sockets {
            processors.extend(handles(|count, room| {
                // SAFETY: as above, and the socket is one of the library's.
                self.call(c"amdsmi_get_processor_handles", |list: Processors| unsafe {
                    list(socket, count, room)
                })
            })?);
        }
        Ok(processors)
    }

    fn card(&self, gpu: Handle) -> Card {
        type Query = unsafe extern "C" fn(Handle, *mut u64) -> Status;
        type MemoryQuery = unsafe extern "C" fn(Handle, u32, *mut u64) -> Status;
        let memory = |name| {
            let mut bytes = u64::MAX;
            // SAFETY: the handle is the library's, and it writes one number.
            self.call(name, |query: MemoryQuery| unsafe { query(gpu, MEMORY_OF_CARD, &mut bytes) }).ok()?;
            (bytes != u64::MAX).then_some(bytes)
        };
        let (mut address, mut table) = (0, vec![u64::MAX; TABLE_BYTES / size_of::<u64>()]);
        // SAFETY: the handle is the library's, and the address is a union of 64 bits.
        let has_address =
            self.call(c"amdsmi_get_gpu_device_bdf", |query: Query| unsafe { query(gpu, &mut address) });
        // SAFETY: the handle is the library's, and the table is aligned and larger than the one that it writes.
        let has_table = self
            .call(c"amdsmi_get_gpu_metrics_info", |query: Query| unsafe { query(gpu, table.as_mut_ptr()) });
        let bytes: Vec<_> = table.iter().flat_map(|word| word.to_ne_bytes()).collect();
        // The library marks a metric that the card does not support with all ones.
        let first = |offsets: &[usize]| {
            let mut values = offsets.iter().map(|&at| u16::from_ne_bytes([bytes[at], bytes[at + 1]]));
            values.find(|&value| has_table.is_ok() && value != u16::MAX)
        };
        let layout = self.layout;
        let metrics = [
            ("video", first(&[layout.video_activity, layout.partition_video])),
            ("jpeg", first(&[layout.jpeg_activity, layout.partition_jpeg])),
            ("xgmi", first(&[layout.xgmi_width])),
            ("pcie", first(&[PCIE_WIDTH])),
        ];
        Card {
            address: has_address.ok().map(|()| pci_address(address)),
            used_bytes: memory(c"amdsmi_get_gpu_memory_usage"),
            memory_bytes: memory(c"amdsmi_get_gpu_memory_total"),
            graphics_mhz: first(&[GRAPHICS_CLOCK, layout.graphics_clocks]),
            memory_mhz: first(&[MEMORY_CLOCK]),
            watts: first(&[layout.current_power, AVERAGE_POWER]),
            metrics: metrics.into_iter().filter_map(|(name, value)| value.map(|_| name)).collect(),
        }
    }
}

/// `list` is asked for the count, and then for the handles.
fn handles(list: impl Fn(*mut u32, *mut Handle) -> Result<(), String>) -> Result<Vec<Handle>, String> {
    let mut count = 0;
    list(&mut count, std::ptr::null_mut())?;
    let mut handles = vec![std::ptr::null_mut(); count as usize];
    list(&mut count, handles.as_mut_ptr())?;
    handles.truncate(count as usize);
    Ok(handles)
}

fn pci_address(bits: u64) -> String {
    format!("{:04x}:{:02x}:{:02x}.{}", bits >> 16, (bits >> 8) & 0xff, (bits >> 3) & 0x1f, bits & 7)
}
