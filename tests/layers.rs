//! The layers of `src/`, as `docs/architecture.md` draws them.

mod names;
mod rules;
mod samples;

use std::path::Path;

use self::names::Sources;

fn read_sources(folder: &Path) -> Sources {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .map(|path| (path.strip_prefix(folder).unwrap().display().to_string(), std::fs::read_to_string(&path).unwrap()))
        .collect()
}

#[test]
fn the_sources_keep_to_their_layers() {
    let breaches = rules::breaches(&read_sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")));
    assert!(breaches.is_empty(), "\n{}\n", breaches.join("\n"));
}
