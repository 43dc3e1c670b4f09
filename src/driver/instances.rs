//! `--instantiate`: a unit that defines the kernel template takes the instance's address, so that every build makes it.

use crate::codegen::nvidia::kernel_templates;
use crate::project::{File, Project};
use crate::{Error, Options};
use std::collections::BTreeSet;
use waveport_ir::{Edit, EditSet, FileRole, template_name};
use waveport_port::{FilePort, line_end};

pub fn add(project: &mut Project, options: &Options) -> Result<(), Error> {
    if options.instantiate.is_empty() {
        return Ok(());
    }
    let mut unmade: BTreeSet<_> = options.instantiate.iter().collect();
    for index in 0..project.files.len() {
        let unit = &project.files[index];
        let templates =
            if unit.role == FileRole::Device { kernel_templates(project, unit) } else { continue };
        let own: Vec<_> =
            options.instantiate.iter().filter(|it| templates.contains(template_name(it))).collect();
        let Some(text) = unit.original().ok().filter(|_| !own.is_empty()) else { continue };
        unmade.retain(|instance| !own.contains(instance));
        let files = project.files_of(unit);
        let line = |it: &&String| format!("    (void)&{};\n", ported(it, &files));
        let lines: String = own.iter().map(line).collect();
        // The name differs between units, one of which may include another.
        let added = format!(
            "\n// Named by --instantiate.\n[[maybe_unused]] static void wp_instances_{}() {{\n{lines}}}\n",
            text.len()
        );
        let added = added.replace('\n', line_end(&text));
        let edits = [unit.exact_port.edits(), &[Edit::insert(text.len(), added)]].concat();
        project.files[index].exact_port =
            EditSet::new(edits).map_err(|error| Error::Tool(error.to_string()))?;
    }
    match unmade.first() {
        Some(name) => Err(Error::Usage(format!(
            "no input defines a kernel template `{}`, for `{name}`",
            template_name(name)
        ))),
        None => Ok(()),
    }
}

/// The instance as the port of these files would spell it.
fn ported(instance: &str, files: &[&File]) -> String {
    let edits = EditSet::new(FilePort::find("", instance.as_bytes(), &BTreeSet::new()).edits);
    let renamed =
        edits.and_then(|edits| edits.apply(instance.as_bytes())).unwrap_or_else(|_| instance.into());
    let replacements = || files.iter().flat_map(|file| file.exact_port.edits()).map(|edit| &edit.replacement);
    // Whether a vector type becomes a plain struct depends on the whole program.
    let respell = |word: &[u8]| {
        let plain = [b"wp_", word].concat();
        if replacements().any(|it| *it == plain) { plain } else { word.to_vec() }
    };
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let words = renamed.chunk_by(|a, b| is_in_word(a) == is_in_word(b));
    String::from_utf8_lossy(&words.flat_map(respell).collect::<Vec<_>>()).into_owned()
}
