//! Reads NVRTC's log: the errors of its front end and of ptxas, and what ptxas says that each kernel uses.

use std::collections::BTreeMap;
use waveport_ir::Resources;

/// Starts the line that NVRTC makes of an instance's name.
const INSTANCE_MARK: &str = "#pragma nv_mangled_name ";
const USAGE_MARK: &str = "// ptxas: ";

#[derive(Debug, PartialEq)]
pub enum Place {
    /// A file's label, a line and a column in bytes; then the same for each use that led there.
    Source(Vec<(String, usize, usize)>),
    Instance(String),
    Ptx(usize),
    Nowhere,
}

#[derive(Debug, PartialEq)]
pub struct Complaint {
    pub place: Place,
    pub message: String,
}

/// There is at least one.
pub fn errors(log: &str) -> Vec<Complaint> {
    let mut found: Vec<_> = log.split("\n\n").filter_map(front_end_error).collect();
    for line in
        log.lines().filter(|line| line.starts_with("ptxas") && !line.contains("aborted due to errors"))
    {
        let Some((head, message)) =
            line.split_once(" : ").filter(|(head, _)| head.contains("error") || head.contains("fatal"))
        else {
            continue;
        };
        let line = head.split_once(", line ").and_then(|(_, rest)| rest.split(';').next()?.parse().ok());
        found.push(Complaint { place: line.map_or(Place::Nowhere, Place::Ptx), message: message.to_owned() });
    }
    if found.is_empty() {
        let line = log.lines().find(|line| line.contains("rror")).or(log.lines().next()).unwrap_or_default();
        found.push(Complaint {
            place: Place::Nowhere,
            message: line.trim_start_matches("nvrtc: error: ").to_owned(),
        });
    }
    found
}

/// `file(line): error: message`, the line indented by two, a caret, and the instantiations that led there.
fn front_end_error(paragraph: &str) -> Option<Complaint> {
    let mut lines = paragraph.trim_start().lines();
    let first = lines.next()?;
    let (place, message) =
        ["): error", "): catastrophic error"].iter().find_map(|mark| first.split_once(mark))?;
    let (message, (file, line)) = (message.split_once(": ")?.1.to_owned(), place.rsplit_once('(')?);
    let line: usize = line.parse().ok()?;
    if let Some(name) = lines.clone().find_map(|line| line.trim().strip_prefix(INSTANCE_MARK)) {
        return Some(Complaint { place: Place::Instance(name.to_owned()), message });
    }
    let caret =
        lines.clone().find(|line| line.trim() == "^").map(|line| line.trim_end().len().saturating_sub(2));
    let uses = lines.filter_map(|text| {
        let (line, file) = text.rsplit_once(" at line ")?.1.split_once(" of ")?;
        Some((file.trim().trim_matches('"').to_owned(), line.parse().ok()?, 0))
    });
    let places = [(file.to_owned(), line, caret.unwrap_or(0))].into_iter().chain(uses).collect();
    Some(Complaint { place: Place::Source(places), message })
}

/// The file, line and column that a line of PTX with line tables came from.
pub fn source_of(ptx: &str, line: usize) -> Option<(String, usize, usize)> {
    let mark = ptx
        .lines()
        .take(line)
        .filter_map(|line| line.trim().strip_prefix(".loc")?.strip_prefix(['\t', ' ']))
        .last()?;
    let mut numbers = mark.split([' ', ',']).map(str::parse::<usize>);
    let (file, line, column) = (numbers.next()?.ok()?, numbers.next()?.ok()?, numbers.next()?.ok()?);
    let names = ptx.lines().filter_map(|line| line.trim().strip_prefix(".file")?.trim().split_once(' '));
    let name = names.into_iter().find(|(number, _)| number.parse() == Ok(file))?.1.split('"').nth(1)?;
    Some((name.to_owned(), line, column))
}

/// What ptxas said of each kernel, as comments for the end of the PTX, which itself has no registers.
pub fn usage_comments(log: &str) -> String {
    let mut comments = String::new();
    for entry in log.split("Compiling entry function '").skip(1) {
        let symbol = entry.split('\'').next().unwrap_or_default();
        let frame = entry
            .split_once(&format!("Function properties for {symbol}\n"))
            .and_then(|it| it.1.lines().next());
        let frame = frame.map(|line| line.trim_start_matches(|letter: char| !letter.is_ascii_digit()));
        let used = entry.lines().find_map(|line| line.split_once(": Used ")).map(|(_, used)| used);
        comments +=
            &format!("{USAGE_MARK}{symbol} {}\n", Vec::from_iter(used.into_iter().chain(frame)).join(", "));
    }
    comments
}

/// Reads those comments back, by symbol.
pub fn usage(ptx: &str) -> BTreeMap<&str, Resources> {
    let resources = |counts: &str| {
        let count =
            |unit| counts.split(", ").find_map(|it| it.strip_suffix(unit)?.parse::<u32>().ok()).unwrap_or(0);
        let mut resources = Resources::default();
        (resources.vgprs, resources.spilled_vgprs) = (count(" registers"), count(" bytes spill stores") / 4);
        (resources.lds_bytes, resources.scratch_bytes) = (count(" bytes smem"), count(" bytes stack frame"));
        resources
    };
    let comments = ptx.lines().filter_map(|line| line.strip_prefix(USAGE_MARK)?.split_once(' '));
    comments.map(|(symbol, counts)| (symbol, resources(counts))).collect()
}
