//! Reads the kernels' metadata from a code object: MessagePack in ELF notes, as LLVM's AMDGPU usage guide has it.

use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use serde::Deserialize;
use waveport_ir::Resources;

const NT_AMDGPU_METADATA: u32 = 32;

#[derive(Deserialize)]
struct Note {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<KernelMetadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct KernelMetadata {
    #[serde(rename = ".name")]
    pub symbol: String,
    #[serde(rename = ".args")]
    pub arguments: Vec<ArgumentMetadata>,
    #[serde(rename = ".kernarg_segment_size")]
    pub argument_bytes: u32,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    #[serde(rename = ".vgpr_spill_count")]
    spilled_vgprs: u32,
    #[serde(rename = ".sgpr_spill_count")]
    spilled_sgprs: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_block_threads: u32,
}

#[derive(Deserialize)]
pub struct ArgumentMetadata {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    kind: String,
}

impl ArgumentMetadata {
    /// Whether the runtime supplies it.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

impl KernelMetadata {
    pub fn resources(&self) -> Resources {
        let mut resources = Resources::default();
        (resources.vgprs, resources.sgprs) = (self.vgprs, self.sgprs);
        (resources.spilled_vgprs, resources.spilled_sgprs) = (self.spilled_vgprs, self.spilled_sgprs);
        (resources.lds_bytes, resources.scratch_bytes) = (self.lds_bytes, self.scratch_bytes);
        resources.max_block_threads = self.max_block_threads;
        resources
    }
}

/// A code object has one note for each object that was linked into it.
pub fn read(code_object: &[u8]) -> Result<Vec<KernelMetadata>, Box<dyn std::error::Error>> {
    let mut kernels = Vec::new();
    let header = FileHeader64::<LittleEndian>::parse(code_object)?;
    for segment in header.program_headers(LittleEndian, code_object)? {
        for note in segment.notes(LittleEndian, code_object)?.into_iter().flatten() {
            let note = note?;
            if note.n_type(LittleEndian) == object::elf::NoteType(NT_AMDGPU_METADATA) {
                kernels.extend(rmp_serde::from_slice::<Note>(note.desc())?.kernels);
            }
        }
    }
    Ok(kernels)
}
