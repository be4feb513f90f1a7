//! The manual is true: its guide works as written, and its links lead somewhere.

use std::collections::BTreeSet;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::support::*;

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(String, String)> {
    let (mut blocks, mut is_inside) = (Vec::<(String, String)>::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                is_inside = true;
                blocks.push((language.to_string(), String::new()));
            }
            Event::End(TagEnd::CodeBlock) => is_inside = false,
            Event::Text(text) if is_inside => blocks.last_mut().unwrap().1 += &text,
            _ => {}
        }
    }
    blocks
}

/// All `sh` blocks run in one shell. Each line of a `text` block has to be in the output of the block before it.
#[test]
#[ignore = "needs curl"]
fn the_guide_works_as_written() {
    const NEXT: &str = "=== next block";
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (mut script, mut expected) = ("set -e\nexec 2>&1\n".to_owned(), Vec::new());
    for (language, text) in blocks(include_str!("../docs/guide.md")) {
        if language == "text" {
            *expected.last_mut().unwrap() = text;
            continue;
        }
        script += &match text.starts_with("flowpin serve") {
            true => format!(
                "{} --listen 127.0.0.1:7420 >daemon.log 2>&1 &\ndaemon=$!\ntrap 'kill $daemon' EXIT\n\
                 until grep -q repo.git daemon.log; do kill -0 $daemon; sleep 0.1; done\n",
                text.trim()
            ),
            false => text,
        };
        script += &format!("echo '{NEXT}'\n");
        expected.push(String::new());
    }
    let folder = tempfile::tempdir().unwrap();
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let script = script.replace(":7420", &format!(":{port}"));
    let ran = run(command("sh", folder.path()).env("PATH", path).args(["-c", &script])).ok();
    println!("{}", ran.stdout);
    assert_eq!(ran.stdout.matches(NEXT).count(), expected.len());
    for (output, expected) in ran.stdout.split(NEXT).zip(expected) {
        expected
            .lines()
            .for_each(|line| assert!(output.contains(line.trim_end_matches('…')), "no {line:?} in:\n{output}"));
    }
}

/// As a forge makes them of the headings.
fn anchors(page: &str) -> BTreeSet<String> {
    let headings = page.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_kept = |it: &char| it.is_alphanumeric() || " -_".contains(*it);
    headings.map(|it| it.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = top
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain(["README.md", "CHANGELOG.md"].map(|name| top.join(name)));
    let mut broken = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        for event in Parser::new(&std::fs::read_to_string(&page).unwrap()) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                || anchor.is_empty() || anchors(&std::fs::read_to_string(&target).unwrap()).contains(anchor);
            if !(link.starts_with("http") || target.exists() && has_anchor()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
