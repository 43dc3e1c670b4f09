//! What the functions that are left in a flow do. One that is not listed here is not understood.

use waveport_ir::flow::Operation;

pub const GRID_SIZE: &str = "__ockl_get_num_groups";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It touches no memory but what its pointers point to.
    Computes,
    /// As `Computes`, and it involves other lanes.
    CrossesLanes,
    /// Its pointers do not matter.
    Ignorable,
    /// Destination, source and size.
    Copies,
    /// Destination, byte and size.
    Fills,
}

/// Or else what the kernel does, in words.
pub fn meaning(symbol: &str, operation: &Operation) -> Result<Meaning, &'static str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| symbol.starts_with(prefix));
    let has = |parts: &[&str]| parts.iter().any(|part| symbol.contains(part));
    let is_library = starts(&["llvm.", "__ockl_"]);
    Ok(match symbol {
        "" => return Err("has inline assembly, or calls through a pointer"),
        _ if *operation == Operation::Barrier => Meaning::Ignorable,
        _ if matches!(operation, Operation::WarpSync(_)) || has(&["shuffle_lanes"]) => Meaning::CrossesLanes,
        _ if is_library && has(&["printf"]) => return Err("prints, and its lines must keep their order"),
        _ if is_library && has(&["counter", "memtime", "realtime", "sendmsg"]) => {
            return Err("reads the clock");
        }
        _ if is_library && has(&["grid_sync", "multi_grid", "gws"]) => return Err("synchronises its grid"),
        _ if is_library && has(&["image"]) => return Err("uses a texture or a surface"),
        _ if starts(&["__ockl_dm_"]) => return Err("allocates memory"),
        _ if starts(&["llvm.memcpy", "llvm.memmove"]) => Meaning::Copies,
        _ if starts(&["llvm.memset"]) => Meaning::Fills,
        _ if starts(IGNORABLE) => Meaning::Ignorable,
        _ if starts(CROSSING) => Meaning::CrossesLanes,
        _ if starts(COMPUTING) || starts(&["llvm."]) && !starts(&["llvm.amdgcn."]) => Meaning::Computes,
        _ if is_library => return Err("uses a part of the device library whose effect is not known"),
        _ => return Err("calls a function that is recursive, or defined in another file"),
    })
}

const IGNORABLE: &[&str] = &[
    "__assert",
    "llvm.amdgcn.is.",
    "llvm.assume",
    "llvm.experimental.noalias",
    "llvm.invariant",
    "llvm.lifetime",
    "llvm.prefetch",
];

const CROSSING: &[&str] = &[
    "__ockl_activelane",
    "__ockl_lane",
    "__ockl_wf",
    "llvm.amdgcn.ballot",
    "llvm.amdgcn.ds.bpermute",
    "llvm.amdgcn.ds.permute",
    "llvm.amdgcn.ds.swizzle",
    "llvm.amdgcn.fcmp",
    "llvm.amdgcn.icmp",
    "llvm.amdgcn.mbcnt",
    "llvm.amdgcn.mov.dpp",
    "llvm.amdgcn.permlane",
    "llvm.amdgcn.readfirstlane",
    "llvm.amdgcn.readlane",
    "llvm.amdgcn.update.dpp",
    "llvm.amdgcn.wave.",
    "llvm.amdgcn.writelane",
];

const COMPUTING: &[&str] = &[
    "__ockl_add_sat",
    "__ockl_bfrev",
    "__ockl_clz",
    "__ockl_ctz",
    "__ockl_fdot",
    "__ockl_get_group_id",
    "__ockl_get_local_id",
    "__ockl_get_local_size",
    GRID_SIZE,
    "__ockl_mul",
    "__ockl_popcount",
    "__ockl_sad",
    "__ockl_sdot",
    "__ockl_sub_sat",
    "__ockl_udot",
    "__ocml_",
    "llvm.amdgcn.alignb",
    "llvm.amdgcn.class",
    "llvm.amdgcn.cos",
    "llvm.amdgcn.cvt",
    "llvm.amdgcn.exp2",
    "llvm.amdgcn.fdot",
    "llvm.amdgcn.fmed3",
    "llvm.amdgcn.fract",
    "llvm.amdgcn.frexp",
    "llvm.amdgcn.log",
    "llvm.amdgcn.perm",
    "llvm.amdgcn.rcp",
    "llvm.amdgcn.rsq",
    "llvm.amdgcn.sad",
    "llvm.amdgcn.sbfe",
    "llvm.amdgcn.sdot",
    "llvm.amdgcn.sin",
    "llvm.amdgcn.sqrt",
    "llvm.amdgcn.sudot",
    "llvm.amdgcn.ubfe",
    "llvm.amdgcn.udot",
    "llvm.amdgcn.wavefrontsize",
    "llvm.amdgcn.workitem.id",
];
