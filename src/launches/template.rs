//! Writes a launch file to start from.

use std::collections::HashSet;
use waveport::{Access, Argument, Extent, Instruction};
use waveport_runtime::formats::launch_file::{Element, VERSION, is_word, parameter_name};

/// Each buffer has an element for every thread of a launch whose shape the source does not give.
const COUNT: u32 = 1024;
const BLOCK: u32 = 256;

/// `None` without kernels.
pub fn of<'a>(kernels: impl Iterator<Item = &'a Instruction>) -> Option<String> {
    let (mut buffers, mut launches, mut seen) = (Vec::new(), String::new(), HashSet::new());
    let mut buffer_names = HashSet::new();
    for kernel in kernels.filter(|kernel| seen.insert(&kernel.symbol)) {
        let shape = kernel.shape.as_ref();
        let [grid, block] =
            [(shape.map(|shape| &shape.grid), COUNT / BLOCK), (shape.map(|shape| &shape.block), BLOCK)]
                .map(|(extent, otherwise)| extent_text(extent, otherwise));
        let (name, shared) = (&kernel.kernel, shape.and_then(|shape| shape.shared_byte_count).unwrap_or(0));
        launches += &format!(
            "\n[[launch]]\nkernel = {name:?}\ngrid = {grid}\nblock = {block}\nshared_bytes = {shared}\n[launch.arguments]\n"
        );
        for (position, parameter) in kernel.arguments.iter().enumerate() {
            let name = parameter_name(position, &parameter.name);
            let value = match (parameter.access, element(&parameter.type_name)) {
                (Some(access), element) => {
                    let numbered = (2..).map(|number| format!("{name}_{number}"));
                    let buffer = [name.clone()]
                        .into_iter()
                        .chain(numbered)
                        .find(|name| buffer_names.insert(name.clone()))?;
                    buffers.push(buffer_line(&buffer, parameter, element, access, buffers.len() + 1));
                    format!("{buffer:?}")
                }
                (None, _) if parameter.type_name.ends_with("bool") => "false".to_owned(),
                (None, Some(element)) => element.range().map_or("1.0".to_owned(), |range| {
                    if range.contains(&COUNT.into()) { COUNT } else { 1 }.to_string()
                }),
                (None, None) => guess(parameter),
            };
            launches += &format!("{name} = {value}  # {}\n", parameter.type_name);
        }
    }
    let head = "# The sizes and values are guesses: make them fit the kernels. `{}` is all zeros; name a struct's fields in it.";
    (!launches.is_empty())
        .then(|| format!("{head}\nversion = {VERSION}\n\n[buffers]\n{}{launches}", buffers.concat()))
}

/// For a type that is not a built-in number: a typedef, an enum or a struct.
fn guess(parameter: &Argument) -> String {
    match &parameter.fields[..] {
        [] => "0",
        [whole] if whole.path.is_empty() => "1.0",
        _ => "{}",
    }
    .to_owned()
}

fn extent_text(extent: Option<&Extent>, otherwise: u32) -> String {
    match extent.and_then(|extent| extent.value).unwrap_or([otherwise, 1, 1]) {
        [x, 1, 1] => x.to_string(),
        axes => format!("{axes:?}"),
    }
}

fn buffer_line(
    name: &str,
    parameter: &Argument,
    element: Option<Element>,
    access: Access,
    seed: usize,
) -> String {
    let random =
        if access == Access::Write { String::new() } else { format!(", random = {{ seed = {seed} }}") };
    let doubt =
        element.map_or(format!("  # the type is a guess, for {}", parameter.type_name), |_| String::new());
    format!("{name} = {{ type = \"{}\", count = {COUNT}{random} }}{doubt}\n", element.unwrap_or(Element::F32))
}

/// The number that a type is or points to, as far as its spelling tells.
fn element(type_name: &str) -> Option<Element> {
    use Element::*;
    let words: Vec<_> = type_name.split([' ', '*', ':']).filter(|word| is_word(word)).collect();
    let has = |names: &str| names.split(' ').any(|name| words.contains(&name));
    let signs = |signed, unsigned| if has("unsigned") { unsigned } else { signed };
    let kinds = [
        ("double", F64),
        ("float", F32),
        ("half __half", F16),
        ("__nv_bfloat16 nv_bfloat16 __hip_bfloat16", Bf16),
        ("bool uint8_t", U8),
        ("int8_t", I8),
        ("char", signs(I8, U8)),
        ("uint16_t", U16),
        ("short int16_t", signs(I16, U16)),
        ("size_t uint64_t", U64),
        ("long int64_t", signs(I64, U64)),
        ("uint uint32_t", U32),
        ("int unsigned int32_t", signs(I32, U32)),
    ];
    kinds.into_iter().find(|(names, _)| has(names)).map(|(_, element)| element)
}
