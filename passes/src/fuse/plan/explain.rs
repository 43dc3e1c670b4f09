//! Says in the user's terms why two accesses keep their launches apart.

use super::Planner;
use super::ownership::{Doubt, Use};
use crate::fuse::{Refusal, refusal};
use std::collections::BTreeSet;
use waveport_facts::device::{Base, Polynomial};
use waveport_ir::Cause;
use waveport_ir::syntax::{Kind, NodeId};

impl Use<'_> {
    fn verb(self) -> &'static str {
        match (self.access.reads, self.access.writes) {
            (true, true) => "updates",
            (_, true) => "writes",
            _ => "reads",
        }
    }

    /// The terms of the address that differ between threads, and the rest.
    fn split(self) -> (Option<Polynomial>, Option<Polynomial>) {
        self.access.bytes.as_ref().map(|(offset, _)| offset.polynomial.split()).unzip()
    }
}

impl Planner<'_> {
    pub(super) fn buffer_name(&self, base: &Base) -> &str {
        &self.survey.buffers.names[self.buffer(base).0 as usize]
    }

    pub(super) fn explain(&self, earlier: Use<'_>, later: Use<'_>, doubt: Doubt) -> Refusal {
        let (first, second) = (self.members[earlier.member].name(), self.members[later.member].name());
        let (does, did, buffer) = (later.verb(), earlier.verb(), self.buffer_name(&later.access.base));
        let [place, other] =
            [later, earlier].map(|one| self.element(one).unwrap_or_else(|| buffer.to_owned()));
        let (strides, offset) = earlier.split();
        let is_shifted = strides == later.split().0 && self.has_same_grid(earlier.member, later.member);
        match doubt {
            Doubt::OtherShape => refusal(
                Cause::Shape,
                format!("`{second}` {does} `{buffer}`, which `{first}` {did} under another launch shape"),
            ),
            Doubt::NotUnderstood => {
                let reason = format!(
                    "`{second}` {does} `{place}` and `{first}` {did} `{other}`, and one index is not understood"
                );
                refusal(Cause::NotUnderstood, reason)
            }
            Doubt::OtherThread
                if place == other && !is_shifted && strides.is_some() && place.contains('[') =>
            {
                let reason = format!(
                    "`{second}` {does} `{place}` with another element size or index than `{first}` {did} it with"
                );
                refusal(Cause::OtherThread, reason)
            }
            Doubt::OtherThread => {
                let who = if self.members[earlier.member].is_one_block { "thread" } else { "block" };
                let tail = if offset == Some(0.into()) || place == other {
                    String::new()
                } else {
                    format!(" as `{other}`")
                };
                refusal(
                    Cause::OtherThread,
                    format!("`{second}` {does} `{place}`, which another {who} of `{first}` {did}{tail}"),
                )
            }
        }
    }

    /// The buffer with the kernel's own subscript, if only one of those can be meant.
    fn element(&self, one: Use<'_>) -> Option<String> {
        let (syntax, written) = (self.source.syntax, &self.members[one.member].written);
        let Base::Pointer(field) = &one.access.base else { return None };
        let takers = self.parameters[&field.value].takers.iter().filter(|taker| taker.member == one.member);
        let names = takers.filter_map(|taker| syntax[written.parameters[taker.index]].declaration);
        let subscripts =
            names.flat_map(|parameter| self.source.program.uses(parameter)).filter_map(|&name| {
                let (array, user) = self.source.program.context(name);
                user.filter(|&user| syntax[user].kind == Kind::Subscript && syntax[user].children[0] == array)
            });
        let (subscripts, offset): (Vec<_>, _) = (subscripts.collect(), one.split().1);
        let index_of = |subscript: NodeId| syntax.stripped(syntax[subscript].children[1]);
        let fits = |&subscript: &NodeId| {
            let (Some(offset), Some(size @ 1..)) = (&offset, syntax.type_of(subscript).bytes) else {
                return false;
            };
            let index = &syntax[index_of(subscript)];
            let (sign, addend) = match (&index.kind, &index.children[..]) {
                (Kind::Binary(operator), &[_, right]) if operator == "+" => (1, syntax[right].value),
                (Kind::Binary(operator), &[_, right]) if operator == "-" => {
                    (-1, syntax[right].value.map(|value| -value))
                }
                _ => (0, index.value),
            };
            match offset.as_constant() {
                Some(bytes) => bytes.div_euclid(size as i64) == addend.unwrap_or(0),
                None => {
                    addend.is_none()
                        && offset.terms().any(|(factors, size)| !factors.is_empty() && size.signum() == sign)
                }
            }
        };
        let only = |subscripts: Vec<NodeId>| {
            let mut texts: BTreeSet<_> =
                subscripts.into_iter().map(|subscript| self.source.quote(index_of(subscript))).collect();
            texts.pop_first().filter(|_| texts.is_empty())
        };
        let index = only(subscripts.iter().copied().filter(fits).collect()).or_else(|| only(subscripts))?;
        let buffer = self.buffer_name(&one.access.base);
        Some(if buffer.contains(' ') { format!("({buffer})[{index}]") } else { format!("{buffer}[{index}]") })
    }
}
