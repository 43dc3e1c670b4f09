//! The manual tells the truth: the tutorial's commands print what it shows, and every link leads somewhere.

mod common;

use common::{Outcome, Sandbox, repository, stock_clang, tree, waveport};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

/// A command of the tutorial, and the lines that the page shows under it.
struct Step<'a> {
    command: &'a str,
    shown: Vec<&'a str>,
}

fn steps(page: &str) -> Vec<Step<'_>> {
    let mut steps: Vec<Step<'_>> = Vec::new();
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    for line in blocks.flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push(Step { command, shown: Vec::new() }),
            None => steps.last_mut().unwrap().shown.push(line),
        }
    }
    steps
}

/// hipcc is stock clang. ROCm's headers are all that the tests have of it, so its runtime stays unresolved.
fn install_hipcc(path: &Path) {
    let clang = stock_clang("gfx942");
    let flags = clang.get_args().take_while(|&word| word != "-x");
    let words: Vec<_> =
        [clang.get_program()].into_iter().chain(flags).map(|word| format!("{word:?}")).collect();
    let linking = "-no-hip-rt -Wl,--unresolved-symbols=ignore-all";
    fs::write(path, format!("#!/bin/sh\nexec {} {linking} \"$@\"\n", words.join(" "))).unwrap();
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_tutorials_commands_print_what_it_shows() {
    let sandbox = Sandbox::with(&[]);
    for (name, bytes) in tree(&repository().join("examples/tutorial")) {
        sandbox.write(&format!("project/{name}"), bytes);
    }
    let program = waveport();
    symlink(program.get_program(), sandbox.path("waveport")).unwrap();
    install_hipcc(&sandbox.path("hipcc"));
    let search_path = format!("{}:{}", sandbox.path("").display(), std::env::var("PATH").unwrap());

    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let mut status = 0;
    for Step { command, shown } in steps(&page) {
        assert!(status == 0 || command == "echo $?", "the command before `{command}` failed");
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; (exit {status}); {command}")]);
        shell.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let outcome = Outcome::of(shell.current_dir(sandbox.path("project")).env("PATH", &search_path));
        // The page writes `...` for what it leaves out.
        let mut rest = &outcome.stdout[..];
        for part in shown.iter().flat_map(|line| line.split("...")).map(str::trim) {
            let found = rest.split_once(part);
            rest = found.unwrap_or_else(|| panic!("`{command}` lacks `{part}`:\n{}", outcome.stdout)).1;
        }
        status = outcome.status.unwrap();
    }
    assert!(status == 0 && sandbox.path("project/squares-amd").exists());
}

/// The name by which a link reaches a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars();
    let kept: String = kept.filter(|&letter| letter.is_alphanumeric() || " -_".contains(letter)).collect();
    kept.to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = tree(&repository().join("docs")).into_keys().filter(|name| name.ends_with(".md"));
    let pages =
        pages.map(|name| format!("docs/{name}")).chain(["README.md", "CHANGELOG.md"].map(String::from));
    let (mut count, mut broken) = (0, Vec::new());
    for name in pages {
        let page = repository().join(&name);
        let text = fs::read_to_string(&page).unwrap();
        // Code is between backticks, and may hold `](` too.
        let prose = text.split('`').step_by(2);
        for link in prose.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split(')').next())
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading =
                |text: String| text.lines().any(|it| it.starts_with('#') && anchor(it) == heading);
            let is_found =
                target.exists() && (heading.is_empty() || fs::read_to_string(target).is_ok_and(has_heading));
            if !is_found && !link.starts_with("https://") {
                broken.push(format!("{name}: {link}"));
            }
            count += 1;
        }
    }
    assert!(count > 0 && broken.is_empty(), "{broken:#?}");
}
