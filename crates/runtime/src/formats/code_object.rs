//! Reads the kernels' metadata from a code object: MessagePack in ELF notes, as LLVM's AMDGPU usage guide has it.

use crate::{Instruction, Parameter};
use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use serde::Deserialize;

const NT_AMDGPU_METADATA: u32 = 32;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(rename = "amdhsa.target")]
    pub target: String,
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<Kernel>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Kernel {
    #[serde(rename = ".name")]
    pub symbol: String,
    #[serde(rename = ".args")]
    arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub argument_bytes: u32,
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".agpr_count")]
    pub agprs: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    #[serde(rename = ".vgpr_spill_count")]
    pub spilled_vgprs: u32,
    #[serde(rename = ".sgpr_spill_count")]
    pub spilled_sgprs: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_block_threads: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_block: Option<[u32; 3]>,
}

#[derive(Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    kind: String,
}

impl Kernel {
    /// Without those that the runtime supplies.
    pub fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| !argument.kind.starts_with("hidden_"))
    }

    pub(crate) fn instruction(&self) -> Instruction {
        let parameter = |argument: &Argument| Parameter {
            size: argument.size as usize,
            is_pointer: Some(argument.kind == "global_buffer"),
            ..Parameter::default()
        };
        Instruction {
            kernel: super::demangled(&self.symbol),
            symbol: self.symbol.clone(),
            is_fused: super::is_fused(&self.symbol),
            parameters: self.arguments().map(parameter).collect(),
            max_block_threads: self.max_block_threads,
            assumed_blocks: self.required_block.into_iter().collect(),
            ..Instruction::default()
        }
    }
}

/// `gfx90a` in `amdgcn-amd-amdhsa--gfx90a:xnack-`.
pub(crate) fn architecture(target_id: &str) -> Option<&str> {
    target_id[target_id.find("gfx")?..].split(':').next()
}

/// A code object has one note for each object that was linked into it.
pub fn read(code_object: &[u8]) -> Result<Metadata, String> {
    let read = || -> Result<Metadata, Box<dyn std::error::Error>> {
        let mut all = Metadata::default();
        let header = FileHeader64::<LittleEndian>::parse(code_object)?;
        if header.e_machine(LittleEndian) != object::elf::EM_AMDGPU {
            return Err("it is for another machine".into());
        }
        // HIP is told no length, and follows the file's own offsets.
        for section in header.section_headers(LittleEndian, code_object)? {
            section.data(LittleEndian, code_object)?;
        }
        for segment in header.program_headers(LittleEndian, code_object)? {
            segment.data(LittleEndian, code_object).map_err(|()| "a segment lies outside the file")?;
            for note in segment.notes(LittleEndian, code_object)?.into_iter().flatten() {
                let note = note?;
                if note.n_type(LittleEndian) == object::elf::NoteType(NT_AMDGPU_METADATA) {
                    let Metadata { target, kernels } = rmp_serde::from_slice(note.desc())?;
                    all.target = architecture(&target).unwrap_or_default().to_owned();
                    all.kernels.extend(kernels);
                }
            }
        }
        Ok(all)
    };
    read().map_err(|cause| format!("it is not a whole AMD code object: {cause}"))
}
