//! The part of `manifest.json` that launching needs.
//!
//! Names stay text and unknown fields are passed over, so that what a later compiler adds within a version does no harm.

use super::THREAD_COUNT;
use crate::instruction::SourceLaunch;
use crate::{Instruction, Parameter};
use serde::Deserialize;
use waveport_ir::{Field, FusedLaunch};

const VERSION: u64 = 1;

#[derive(Deserialize)]
pub struct Manifest {
    pub files: Vec<File>,
}

#[derive(Deserialize)]
pub struct File {
    pub source: String,
    pub output: String,
    pub code_objects: Vec<CodeObject>,
    groups: Vec<Group>,
}

#[derive(Deserialize)]
pub struct CodeObject {
    pub target: String,
    pub path: String,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    instructions: Vec<Record>,
    #[serde(default)]
    remarks: Vec<Remark>,
    #[serde(default)]
    launched_kernels: Vec<Option<String>>,
    fused_launch: Option<FusedLaunch>,
}

#[derive(Deserialize)]
struct Remark {
    pass: String,
    applied: bool,
}

#[derive(Deserialize)]
struct Record {
    target: String,
    kernel: String,
    symbol: String,
    #[serde(default)]
    is_fused: bool,
    arguments: Vec<Argument>,
    shape: Option<Shape>,
    #[serde(default)]
    assumed_blocks: Vec<Option<[u32; 3]>>,
    #[serde(default)]
    assumes_distinct_buffers: bool,
    resources: Resources,
}

#[derive(Deserialize)]
struct Argument {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    size: usize,
    access: Option<String>,
    #[serde(default)]
    fields: Vec<Field>,
}

#[derive(Deserialize)]
struct Shape {
    grid: Extent,
    block: Extent,
    shared_bytes: Option<String>,
    shared_byte_count: Option<u64>,
}

#[derive(Deserialize)]
struct Extent {
    text: String,
    value: Option<[u32; 3]>,
}

#[derive(Deserialize)]
struct Resources {
    max_block_threads: u32,
}

pub fn read(text: &[u8]) -> Result<Manifest, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let damaged = |cause| format!("it is not a manifest of waveport's: {cause}");
    match serde_json::from_slice::<Versioned>(text).map_err(damaged)?.version {
        VERSION => serde_json::from_slice(text).map_err(damaged),
        other => Err(format!(
            "it has version {other}, and this waveport-runtime reads version {VERSION}; upgrade waveport-runtime"
        )),
    }
}

impl File {
    pub fn instructions(&self, target: &str) -> Vec<Instruction> {
        let records =
            self.groups.iter().flat_map(|group| group.instructions.iter().map(move |it| (group, it)));
        let instruction = |(group, record): (&Group, &Record)| Instruction {
            file: self.source.clone(),
            group: group.name.clone(),
            kernel: record.kernel.clone(),
            symbol: record.symbol.clone(),
            is_fused: record.is_fused,
            parameters: record
                .arguments
                .iter()
                .filter(|it| it.name != THREAD_COUNT)
                .map(Argument::parameter)
                .collect(),
            takes_thread_count: record.arguments.last().is_some_and(|it| it.name == THREAD_COUNT),
            assumes_distinct_buffers: record.assumes_distinct_buffers,
            max_block_threads: record.resources.max_block_threads,
            assumed_blocks: record.assumed_blocks.iter().map(|it| it.unwrap_or([0, 1, 1])).collect(),
            launch: record.shape.as_ref().map(Shape::launch),
            passes: group.passes(),
            fusion: group.fusion().filter(|_| record.is_fused),
        };
        records.filter(|(_, record)| record.target == target).map(instruction).collect()
    }
}

impl Group {
    fn passes(&self) -> Vec<String> {
        let applied = self.remarks.iter().filter(|remark| remark.applied && remark.pass != "fuse");
        applied.map(|remark| remark.pass.clone()).collect()
    }

    fn fusion(&self) -> Option<(Vec<String>, FusedLaunch)> {
        Some((self.launched_kernels.iter().cloned().collect::<Option<_>>()?, self.fused_launch.clone()?))
    }
}

impl Argument {
    fn parameter(&self) -> Parameter {
        // Where the compiler saw no type, a pointer and a 64-bit integer look the same in PTX.
        let is_known = !self.type_name.is_empty() || self.size != 8;
        let is_pointer = is_known.then_some(self.access.is_some());
        let is_written = !matches!(self.access.as_deref(), None | Some("read" | "unused"));
        Parameter {
            name: self.name.clone(),
            type_name: self.type_name.clone(),
            size: self.size,
            is_pointer,
            is_written,
            fields: self.fields.clone(),
        }
    }
}

impl Shape {
    fn launch(&self) -> SourceLaunch {
        let value = |extent: &Extent| extent.value.ok_or_else(|| extent.text.clone());
        let count = self.shared_byte_count.and_then(|count| count.try_into().ok());
        let shared_bytes = self.shared_bytes.clone().map_or(Ok(0), |text| count.ok_or(text));
        SourceLaunch { grid: value(&self.grid), block: value(&self.block), shared_bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn what_a_later_compiler_adds_to_version_1_is_passed_over() {
        let text = r#"{"version": 1, "stage": "new", "targets": ["gfx2000"], "findings": [{"id": "new"}], "files": [{
            "source": "a.cu", "output": "a.hip", "role": "new", "new": 1,
            "code_objects": [{"target": "gfx2000", "path": "a.gfx2000.hsaco"}],
            "groups": [{"name": "group0-k", "instructions": [{
                "target": "gfx2000", "kernel": "k", "symbol": "_Z1kPf", "resources": {"max_block_threads": 256},
                "arguments": [{"name": "p", "type": "float *", "offset": 0, "size": 8, "access": "new"}],
                "shape": {"grid": {"text": "n", "value": null}, "block": {"text": "64", "value": [64, 1, 1]}}}]}]}]}"#;
        let instructions = read(text.as_bytes()).unwrap().files[0].instructions("gfx2000");
        assert_eq!(instructions[0].parameters[0].is_pointer, Some(true));
        let error = instructions[0].shape().unwrap_err().to_string();
        assert_eq!(error, "`k` needs a shape to be given: the source's grid is `n`");
    }

    #[test]
    fn a_later_version_is_refused_whatever_its_form() {
        let error = read(br#"{"version": 2, "files": 7}"#).err().unwrap();
        assert!(error.starts_with("it has version 2, and this waveport-runtime reads version 1"), "{error}");
    }
}
