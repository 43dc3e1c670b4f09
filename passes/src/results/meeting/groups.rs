//! What the library's calls tell about a thread's place in its warp or its tile.

use super::contents::{Meeting, VOTES, meeting, operand_types};
use super::digits::Digits;
use crate::results::token::Token;
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId};

pub enum Told {
    /// Lanes that agree on the `given` operands get one result. Unless it is certain, only those of one tile may.
    Alike { given: Vec<NodeId>, is_certain: bool },
    /// The number of a tile that is smaller than a warp, or a rank in it.
    Digits(Digits),
}

const SAME_IN_WARP: [&str; 12] = [
    "WarpId",
    "warpid",
    "smid",
    "group_index",
    "group_dim",
    "dim_threads",
    "dim_blocks",
    "num_blocks",
    "block_rank",
    "block_index",
    "cluster_rank",
    "cluster_index",
];
const SIZES: [&str; 3] = ["size", "num_threads", "meta_group_size"];

/// `None` if the result may be each lane's own, or if the node is no such call.
pub fn told_by(program: &Program<'_>, call: NodeId) -> Option<Told> {
    let (syntax, name) = (program.syntax, library_name(program, call)?);
    let arguments = syntax.arguments(call);
    let group = operand_types(syntax, call).find(|ty| ty.contains("cooperative_groups::"));
    let lanes = group.and_then(tile_size);
    let alike = |given: &[NodeId], is_certain| Some(Told::Alike { given: given.to_vec(), is_certain });
    let is_whole_tile = lanes.is_some_and(|lanes| lanes >= 32);
    let is_vote = |name: &str| VOTES.contains(&name) || name.starts_with("reduce");
    match (name, lanes, arguments) {
        _ if SAME_IN_WARP.contains(&name) => alike(&[], true),
        _ if SIZES.contains(&name) => alike(&[], !group?.contains("coalesced")),
        ("meta_group_rank", Some(lanes @ ..32), _) => Digits::ALL.after("/", lanes).map(Told::Digits),
        ("thread_rank", Some(lanes @ ..32), _) => Digits::ALL.after("%", lanes).map(Told::Digits),
        ("meta_group_rank", ..) => alike(&[], is_whole_tile),
        ("shfl", _, &[_, source]) => alike(&[source], is_whole_tile),
        ("wp_shfl_sync", _, &[_, _, source, ref width @ ..])
        | ("wp_shfl", _, &[_, source, ref width @ ..]) => {
            let is_whole = |&width: &NodeId| syntax[width].value == Some(32) || syntax[width].span.is_none();
            alike(&[source], width.iter().all(is_whole))
        }
        _ if group.is_some() && is_vote(name) => alike(&[], is_whole_tile),
        _ if name.contains("syncthreads") && meeting(program, call) == Some(Meeting::Barrier) => {
            alike(&[], true)
        }
        _ => match name.strip_prefix("wp_")?.strip_suffix("_sync") {
            Some(vote) if is_vote(vote) => alike(arguments.get(..1)?, true),
            _ if is_vote(&name["wp_".len()..]) => alike(&[], true),
            _ => None,
        },
    }
}

/// Also of a method that a template leaves open.
pub fn library_name<'a>(program: &'a Program<'a>, call: NodeId) -> Option<&'a str> {
    let syntax = program.syntax;
    let open = || {
        let callee = syntax.stripped(*syntax[call].children.first()?);
        let is_open = syntax[callee].kind == Kind::Member && program.callees(call).is_empty();
        let is_word = |word: &&str| !word.is_empty() && program.named(word).is_empty();
        let span = syntax[callee].span.as_ref().filter(|_| is_open)?;
        Some(Token::in_code(program, span.file, span.range.end).previous().word()).filter(is_word)
    };
    matches!(syntax[call].kind, Kind::Call { .. }).then(|| program.library_callee(call).or_else(open))?
}

fn tile_size(ty: &str) -> Option<i64> {
    let arguments = ty.split_once("tile")?.1.split_once('<')?.1;
    arguments.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}
