//! Gives a kernel an internal twin around the same body, for launches that are known while others may not be.
//!
//! ```text
//!                                         static __device__ __forceinline__ void step_body(float *x);
//! __global__ void step(float *x) {        __global__ void step(float *x) { step_body(x); }
//!                                         static __global__ void ATTRIBUTE step_tuned(float *x) { step_body(x); }
//!                                         static __device__ __forceinline__ void step_body(float *x) {
//!   x[threadIdx.x] *= 2;                    x[threadIdx.x] *= 2;
//! }                                       }
//! step<<<grid, 256>>>(x);                 step_tuned<<<grid, 256>>>(x);
//! ```

use super::layout::{paragraph, wrapped};
use super::spelling::Spelling;
use crate::fuse::member::runs_code_when_copied;
use crate::fuse::places::KernelText;
use crate::fuse::source::{Source, numbered};
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::NodeId;
use waveport_ir::{Edit, FileEdit, FileId};

pub struct Twin {
    pub name: String,
    pub edits: Vec<(FileId, Edit)>,
}

/// The twin has `attribute`, and takes over `launches`.
pub fn twin(
    program: &Program<'_>,
    family: &Family,
    launches: &[NodeId],
    attribute: &str,
) -> Result<Twin, Obstacle> {
    let (source, module, text) = (Source::new(program, &[]), program.module, &program.text);
    let free = |suffix| {
        numbered(&format!("{}_{suffix}", family.name.trim_matches('_')))
            .find(|name| source.is_free(name))
            .unwrap_or_default()
    };
    let (name, body_name) = (free("tuned"), free("body"));
    let (mut edits, mut definition) = (Vec::new(), None);
    for launch in
        module.launches.iter().filter(|launch| launch.node.is_some_and(|node| launches.contains(&node)))
    {
        let (node, kernel) =
            launch.node.zip(launch.kernel).ok_or("is launched through a template's parameter")?;
        let kernel = KernelText::read(source, launch, &module[kernel])?;
        let callee = program.plain_token(program.syntax.stripped(program.syntax[node].children[0]));
        let callee = callee.filter(|&(file, index)| text.token(file, index) == family.name);
        let (file, index) = callee.ok_or("is launched by a macro")?;
        let (defined, launched) = (kernel.body.start(), launch.span.start());
        if !text.is_before(defined, launched) || !text.is_read_with(defined, launched) {
            return Err("is launched ahead of its definition".to_owned());
        }
        edits.push((file, Edit::replace(text.start(file, index)..text.end(file, index), &*name)));
        definition = Some(kernel);
    }
    let kernel = definition.ok_or("is never launched")?;
    let parameters = program.parameters(family.definition);
    let arguments = launches.iter().flat_map(|&launch| program.syntax.arguments(launch));
    if parameters.iter().chain(arguments).any(|&value| runs_code_when_copied(source, value)) {
        return Err("has an argument with a copy constructor or a destructor".to_owned());
    }
    let words = text.expanded(text.tokens(&kernel.body));
    if ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"].iter().any(|word| words.contains(word)) {
        return Err("asks for its own name".to_owned());
    }

    let spelling = Spelling::new(source, false);
    let line_end: &[u8] = if kernel.header.range.is_empty() { b"" } else { b"\n" };
    let signature = |defaults, start: String| {
        let [header, own] =
            [&kernel.header, &kernel.parameters].map(|list| spelling.for_body(list, defaults));
        [&header, line_end, start.as_bytes(), &own, b")"].concat()
    };
    // A large helper that had one caller was inlined. It must stay so with two, or both kernels would pay for the call.
    let body = signature(
        &kernel.defaults[..],
        format!("static __device__ __forceinline__ __attribute__((flatten)) void {body_name}("),
    );
    let twin = signature(&[], format!("static __global__ void {attribute} {name}("));
    let named =
        |&parameter| Some(program.syntax.name(parameter)).filter(|name| !name.is_empty()).unwrap_or("{}");
    let (arguments, instance): (Vec<_>, _) =
        (parameters.iter().map(named).map(str::to_owned).collect(), kernel.own_template_arguments());
    let call = wrapped(&format!("  {body_name}{instance}("), &arguments, ",", ");\n}\n\n", 6);
    let keeps_instance = if instance.is_empty() {
        String::new()
    } else {
        format!("  (void)&{}{instance};  // Keeps the general instance.\n", kernel.name)
    };
    let between = [
        format!("{{\n{call}// For the launches that were known when this was ported.\n").as_bytes(),
        &twin,
        format!(" {{\n{keeps_instance}{call}").as_bytes(),
        &body,
        b" ",
    ]
    .concat();
    let FileEdit { file, edit } = paragraph(module, kernel.place_before, &[&body, &b";"[..]].concat());
    edits.extend([(file, edit), (file, Edit::insert(kernel.body.range.start, between))]);
    Ok(Twin { name, edits })
}
