//! Rewrites a group's launches so that they are held back.
//!
//! ```text
//! scale<<<grid, block>>>(t, x, n);        wp_fusion<2> fusion(launch_scale_add);
//! add<<<grid, block>>>(y, t, bias, n);    fusion.hold(scale, grid, block)(t, x, n);
//!                                         fusion.hold(add, grid, block)(y, t, bias, n);
//!                                         fusion.launch();
//! ```

use super::{Writer, insertion};
use crate::fuse::member::Written;
use crate::fuse::places::{line_end_after, place_after};
use crate::fuse::source::numbered;
use indexmap::IndexSet;
use waveport_facts::host::has_labels;
use waveport_ir::{Edit, FileEdit, Group};

impl Writer<'_> {
    pub(super) fn sites(&self) -> Vec<FileEdit> {
        let (first, last) = (self.members[0], &self.members[self.members.len() - 1].written);
        let (variable, arguments) = self.fusion_variable();
        // No jump may pass the variable's declaration.
        let (open, close) =
            if has_labels(self.source.syntax, first.block_node) { ("{ ", " }") } else { ("", "") };
        let mut lead = format!(
            "{open}wp_fusion<{}> {variable}({arguments});{}",
            self.members.len(),
            self.separator(&first.written)
        );
        let declaration =
            self.if_analysed(format!("static bool {}(const wp_launch *launch);", self.fusion.launcher));
        let mut edits = vec![super::layout::paragraph(
            self.source.module,
            first.written.launch.declarations_place,
            declaration.as_bytes(),
        )];
        for member in self.members {
            edits.extend(self.hold(&member.written, &variable, &std::mem::take(&mut lead)));
        }
        let (end, separator) = (line_end_after(self.source, last.launch.end), self.separator(last));
        let separator = if end > last.launch.end && separator == " " { "\n" } else { &separator };
        edits.push(insertion(end, format!("{separator}{variable}.launch();{close}")));
        edits
    }

    /// Its name and its arguments, which are the same for the groups of all instances of the host function.
    fn fusion_variable(&self) -> (String, String) {
        let (module, survey) = (self.source.module, self.survey);
        let fused = || self.graph.groups.iter().filter(|group| group.fusion.is_some());
        let first_of = |group: &Group| &module[group.launches[0]];
        let instances: Vec<_> =
            fused().filter(|group| first_of(group).span == module[self.members[0].written.id].span).collect();
        let in_function = fused().filter(|group| first_of(group).function == first_of(instances[0]).function);
        let earlier = in_function.filter(|group| group.id < instances[0].id).count();
        let name =
            numbered("fusion").filter(|name| self.source.is_free(name)).nth(earlier).unwrap_or_default();

        let launchers: IndexSet<_> =
            instances.iter().flat_map(|group| &group.fusion).map(|fusion| fusion.launcher.as_str()).collect();
        let mut arguments = match Vec::from_iter(launchers)[..] {
            [only] => only.to_owned(),
            ref several => format!("wp_any_of<{}>()", several.join(", ")),
        };
        let effects =
            || instances.iter().flat_map(|group| &group.launches[1..]).map(|id| &survey.gaps[id].effects);
        arguments +=
            match (effects().any(|gap| gap.checks_errors), effects().any(|gap| !gap.waits.is_empty())) {
                (true, true) => ", wp_checks_errors | wp_waits",
                (true, false) => ", wp_checks_errors",
                (false, true) => ", wp_waits",
                (false, false) => "",
            };
        (name, arguments)
    }

    /// A new line with the launch's indentation, if the launch starts its line.
    fn separator(&self, written: &Written) -> String {
        let head = &written.launch.head;
        let before = &self.source.module[head.file].text[..head.range.start];
        let line = &before[memchr::memrchr2(b'\r', b'\n', before).map_or(0, |line_end| line_end + 1)..];
        if line.trim_ascii().is_empty() {
            format!("\n{}", String::from_utf8_lossy(line))
        } else {
            " ".to_owned()
        }
    }

    fn hold(&self, written: &Written, variable: &str, lead: &str) -> Vec<FileEdit> {
        let (launch, kernel, mut head) =
            (&written.launch, &written.definition, written.launch.head.range.clone());
        let (configuration, mut edits) = (self.spelling.code(&launch.configuration), Vec::new());
        let text = if kernel.needs_signature {
            let holder = self.beside(&format!("hold_{}", kernel.name));
            edits.push(self.holder(written, &holder));
            head.end += 1;
            let start = format!("{lead}{variable}.configure(");
            let call = format!(");{}{}", self.separator(written), self.spelling.qualified(written, &holder));
            let first = format!("({variable}{}", if launch.has_arguments { ", " } else { "" });
            let given = self.spelling.code(&launch.template_arguments).trim_ascii_end();
            [start.as_bytes(), configuration, call.as_bytes(), given, first.as_bytes()].concat()
        } else {
            let start = format!("{lead}{variable}.hold({}, ", self.spelling.qualified(written, &kernel.name));
            [start.as_bytes(), configuration, b")"].concat()
        };
        edits.push(FileEdit { file: launch.head.file, edit: Edit::replace(head, text) });
        edits
    }

    /// A function that takes a launch's arguments as the kernel's own signature would.
    fn holder(&self, written: &Written, name: &str) -> FileEdit {
        let (kernel, held) = (&written.definition, self.beside("held"));
        let (header, own) = (self.spelling.code(&kernel.header), self.spelling.for_host(&kernel.parameters));
        let (line_end, comma) =
            (if header.is_empty() { "" } else { "\n" }, if own.is_empty() { "" } else { ", " });
        let start = format!("{line_end}static inline void {name}(wp_held_launches &{held}{comma}");
        let names: Vec<_> =
            written.parameters.iter().map(|&parameter| self.source.syntax.name(parameter)).collect();
        let body = format!(
            ") {{\n  {held}.hold(::{}{})({});\n}}",
            self.spelling.qualified(written, &kernel.name).trim_start_matches("::"),
            kernel.own_template_arguments(),
            names.join(", ")
        );
        insertion(
            place_after(self.source, &kernel.body),
            [b"\n\n", header, start.as_bytes(), &own, body.as_bytes()].concat(),
        )
    }
}
