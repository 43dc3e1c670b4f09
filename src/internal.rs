//! What the command line needs beyond the library's interface. Any of it may change in any release.

pub use crate::cache::{Counts, Kind, Size, Store, Usage};
pub use crate::cuda_release::capability;
pub use crate::devices::{native_targets, serve as serve_cpu_device};
pub use crate::driver::{compile_and_note, repeat};
pub use crate::files::{FORCE_ADVICE, refuse_foreign, write as write_file};
pub use crate::hipify::{Port as HipifiedPort, hipify};
pub use crate::options::{CACHE_LIMIT, MEMORY_LIMIT, TIME_LIMIT};
pub use crate::project::refuse_source;
pub use crate::report::Tally;
pub use crate::run::{
    Built, Program, Streams, device_config, explain_flaws, explain_stop, reference_config, reference_options,
};
pub use crate::settings::Device;
pub use crate::toolchain::{setup, setup_nvrtc};
pub use crate::toolkit::{Toolkit, ToolkitConfig, nvcc, nvrtc};

use crate::Options;

/// Makes a compilation that of `waveport check`.
pub fn only_check(options: &mut Options) {
    options.purpose = crate::settings::Purpose::Check;
}
