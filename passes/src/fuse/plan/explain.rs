//! Says in the user's terms why two accesses keep their launches apart.

use super::Planner;
use super::ownership::{Doubt, Use};
use crate::fuse::{Refusal, buffer_name, refusal};
use std::collections::BTreeSet;
use waveport_facts::device::Base;
use waveport_ir::Cause;
use waveport_ir::syntax::{Kind, NodeId};

impl Planner<'_> {
    pub(super) fn buffer_name(&self, base: &Base) -> String {
        self.members
            .iter()
            .find_map(|member| buffer_name(self.source.module, member, base))
            .unwrap_or_default()
    }

    pub(super) fn explain(&self, earlier: Use<'_>, later: Use<'_>, doubt: Doubt) -> Refusal {
        let verb = |(_, access): Use<'_>| match (access.reads, access.writes) {
            (true, true) => "updates",
            (_, true) => "writes",
            _ => "reads",
        };
        let (first, second) = (self.members[earlier.0].name(), self.members[later.0].name());
        let (does, did) = (verb(later), verb(earlier));
        let [place, other] =
            [later, earlier].map(|it| self.element(it).unwrap_or_else(|| self.buffer_name(&it.1.base)));
        let width = |(_, access): Use<'_>| access.bytes.as_ref().map(|it| it.1);
        let strides = |(_, access): Use<'_>| access.bytes.as_ref().map(|it| it.0.polynomial.split().0);
        let is_shifted = strides(earlier) == strides(later) && self.has_same_grid(earlier.0, later.0);
        match doubt {
            Doubt::OtherShape => {
                let buffer = self.buffer_name(&later.1.base);
                refusal(
                    Cause::Shape,
                    format!("`{second}` {does} `{buffer}`, which `{first}` {did} under another launch shape"),
                )
            }
            Doubt::NotUnderstood => {
                let reason = format!(
                    "`{second}` {does} `{place}` and `{first}` {did} `{other}`, and one index is not understood"
                );
                refusal(Cause::NotUnderstood, reason)
            }
            Doubt::OtherThread
                if place == other && !is_shifted && width(earlier).is_some() && place.contains('[') =>
            {
                let reason = format!(
                    "`{second}` {does} `{place}` with another element size or index than `{first}` {did} it with"
                );
                refusal(Cause::OtherThread, reason)
            }
            Doubt::OtherThread => {
                let who = if self.members[earlier.0].is_one_block { "thread" } else { "block" };
                let is_plain =
                    earlier.1.bytes.as_ref().is_some_and(|it| it.0.polynomial.split().1 == 0.into());
                let tail = if is_plain || place == other { String::new() } else { format!(" as `{other}`") };
                refusal(
                    Cause::OtherThread,
                    format!("`{second}` {does} `{place}`, which another {who} of `{first}` {did}{tail}"),
                )
            }
        }
    }

    /// The buffer with the kernel's own subscript, if only one of those can be meant.
    fn element(&self, (member, access): Use<'_>) -> Option<String> {
        let syntax = &self.source.module.syntax;
        let Base::Pointer(field) = &access.base else { return None };
        let parameters: Vec<_> =
            self.takers(field.value).filter(|it| it.0 == member).map(|it| self.parameter(it)).collect();
        let subscript = |node: NodeId| match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Subscript, &[array, index]) => {
                let array = syntax[syntax.stripped(array)].declaration;
                parameters
                    .iter()
                    .any(|&it| syntax[it].declaration == array)
                    .then_some((node, syntax.stripped(index)))
            }
            _ => None,
        };
        let subscripts: Vec<_> =
            syntax.descendants(syntax[*parameters.first()?].parent?).filter_map(subscript).collect();
        let offset = access.bytes.as_ref().map(|it| it.0.polynomial.split().1);
        let fits = |&&(node, index): &&(NodeId, NodeId)| {
            let (Some(offset), Some(size)) = (&offset, syntax.type_of(node).bytes.filter(|&it| it > 0))
            else {
                return false;
            };
            let (sign, addend) = match (&syntax[index].kind, &syntax[index].children[..]) {
                (Kind::Binary(operator), &[_, right]) if operator == "+" => (1, syntax[right].value),
                (Kind::Binary(operator), &[_, right]) if operator == "-" => (-1, syntax[right].value),
                _ => (0, syntax[index].value),
            };
            match offset.as_constant() {
                Some(bytes) => {
                    bytes.div_euclid(size as i64) == addend.map_or(0, |it| if sign < 0 { -it } else { it })
                }
                None => {
                    addend.is_none()
                        && offset.terms().any(|(factors, it)| !factors.is_empty() && it.signum() == sign)
                }
            }
        };
        let only = |subscripts: Vec<&(NodeId, NodeId)>| {
            let texts: BTreeSet<_> = subscripts.into_iter().map(|it| self.source.quote(it.1)).collect();
            (texts.len() == 1).then(|| texts.into_iter().collect::<String>())
        };
        let index =
            only(subscripts.iter().filter(fits).collect()).or_else(|| only(subscripts.iter().collect()))?;
        let buffer = self.buffer_name(&access.base);
        Some(if buffer.contains(' ') { format!("({buffer})[{index}]") } else { format!("{buffer}[{index}]") })
    }
}
