//! The pages of `docs/`, built into the binary for the `help` tool.

use include_dir::{Dir, include_dir};

static DOCS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/docs");

/// Each page's name and text.
pub fn pages() -> impl Iterator<Item = (&'static str, &'static str)> {
    DOCS.files().filter_map(|file| Some((file.path().to_str()?.strip_suffix(".md")?, file.contents_utf8()?)))
}

/// Each page's main sections whose heading starts with these words, in any letter case.
pub fn sections_on(words: &str) -> Vec<&'static str> {
    let is_wanted = |section: &&str| {
        let heading = section.lines().next().unwrap_or_default().to_lowercase();
        format!("{heading} ").starts_with(&format!("{} ", words.to_lowercase()))
    };
    pages().flat_map(|(_, text)| text.split("\n## ").skip(1)).filter(is_wanted).collect()
}

/// Fails where a generated page is stale, or rewrites it under `UPDATE_DOCS=1`.
#[cfg(test)]
pub fn assert_current(name: &str, generated: &str) {
    let path = format!("{}/docs/{name}.md", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, generated).expect("the page is writable");
    }
    let committed = std::fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
    assert!(committed == generated, "docs/{name}.md is stale; run `UPDATE_DOCS=1 cargo test --lib`");
}
