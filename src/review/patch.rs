//! Writes a diff in git's format. It works on bytes, so any encoding and any line end survives.

use super::comparison::differences;
use similar::{DiffOp, DiffTag, group_diff_ops};
use std::path::Path;

const CONTEXT_LINES: usize = 3;

/// A file's path in the tree, and its bytes.
pub type Version<'a> = (&'a Path, &'a [u8]);

/// Adds nothing if the file neither moves nor changes. Without `old`, it is a new file.
pub fn add_file(patch: &mut Vec<u8>, old: Option<Version<'_>>, (path, text): Version<'_>) {
    if old == Some((path, text)) {
        return;
    }
    let (old_path, old_text) = old.unwrap_or((path, b""));
    let (from, to) = (quoted("a/", old_path), quoted("b/", path));
    let mut head = format!("diff --git {from} {to}\n");
    if old.is_none() {
        head += "new file mode 100644\n";
    } else if old_path != path {
        head += &format!("rename from {}\nrename to {}\n", quoted("", old_path), quoted("", path));
    }
    if old_text != text {
        head += &format!("--- {}\n+++ {to}\n", if old.is_some() { &from } else { "/dev/null" });
    }
    patch.extend(head.bytes());
    let [old, new] = [old_text, text].map(|it| it.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let mut growth = 0;
    for hunk in group_diff_ops(differences(&old, &new), CONTEXT_LINES) {
        add_hunk(patch, &hunk, [&old, &new], &mut growth);
    }
}

/// `growth` is how many lines the hunks so far have added.
fn add_hunk(patch: &mut Vec<u8>, hunk: &[DiffOp], [old, new]: [&[&[u8]]; 2], growth: &mut isize) {
    let ops = || hunk.iter().map(DiffOp::as_tag_tuple);
    let (old_count, new_count) = ops().fold((0, 0), |sum, op| (sum.0 + op.1.len(), sum.1 + op.2.len()));
    let start = ops().find(|op| !op.1.is_empty()).map_or(0, |op| op.1.start);
    let range = |start: usize, count: usize| format!("{},{count}", start + usize::from(count > 0));
    let ranges = (range(start, old_count), range(start.saturating_add_signed(*growth), new_count));
    patch.extend(format!("@@ -{} +{} @@\n", ranges.0, ranges.1).bytes());
    *growth += new_count as isize - old_count as isize;
    let mut add = |sign: u8, lines: &[&[u8]]| {
        for line in lines {
            patch.push(sign);
            patch.extend(*line);
            if !line.ends_with(b"\n") {
                patch.extend(b"\n\\ No newline at end of file\n");
            }
        }
    };
    for (tag, old_range, new_range) in ops() {
        if tag == DiffTag::Equal {
            add(b' ', &old[old_range]);
        } else {
            add(b'-', &old[old_range]);
            add(b'+', &new[new_range]);
        }
    }
}

/// As a C string, if it has a byte that could end the name or the line.
fn quoted(prefix: &str, path: &Path) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    let bytes = path.as_os_str().as_encoded_bytes();
    let spell = |&byte: &u8| match is_plain(&byte) || byte == b' ' {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    let quote = if bytes.iter().all(is_plain) { "" } else { "\"" };
    format!("{quote}{prefix}{}{quote}", bytes.iter().map(spell).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    fn git_turns_any_bytes_into_any_others() {
        let (mut random, folder) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap());
        let (mut patch, mut wanted) = (Vec::new(), Vec::new());
        let pieces: [&[u8]; 9] =
            [b"a\n", b"b\n", b"\n", b"c\r\n", b"\r", b"\0\xff", b"-- x\n", b"@@ ", b"\\ "];
        for index in 0..300 {
            let mut lines: Vec<_> = (0..random.usize(..40)).map(|_| pieces[random.usize(..9)]).collect();
            let old = lines.concat();
            for _ in 0..random.usize(..5) {
                let at = random.usize(..=lines.len());
                let added = vec![pieces[random.usize(..9)]; random.usize(..3)];
                lines.splice(at..(at + random.usize(..3)).min(lines.len()), added);
            }
            let stem = format!("{}{index}", ["a", "a b", "\"é\\\n", "-"][index % 4]);
            let (from, to) = (format!("{stem}.cu"), format!("{stem}.{}", ["cu", "hip", "h"][index % 3]));
            let existing = (index % 3 != 2).then_some((Path::new(&from), &*old));
            existing.inspect(|(path, text)| std::fs::write(folder.path().join(path), text).unwrap());
            add_file(&mut patch, existing, (Path::new(&to), &lines.concat()));
            wanted.push((to, lines.concat()));
        }
        std::fs::write(folder.path().join("patch"), patch).unwrap();
        let applied = Command::new("git").args(["apply", "patch"]).current_dir(&folder).output().unwrap();
        assert!(applied.status.success(), "{}", String::from_utf8_lossy(&applied.stderr));
        for (name, text) in &wanted {
            assert_eq!(&std::fs::read(folder.path().join(name)).unwrap(), text, "{name}");
        }
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), wanted.len() + 1);
    }
}
