//! The checker against small crates: each kind of breach, and its near misses.

use super::names::Sources;
use super::rules::breaches;

const NONE: [&str; 0] = [];

/// Checks a crate with these files. Each is declared in the `mod.rs` of its folder, or in `lib.rs`.
fn check(files: &[(&str, &str)]) -> Vec<String> {
    let mut sources = Sources::new();
    for (file, text) in files {
        sources.entry((*file).to_owned()).or_default().push_str(text);
        let mut parent = "lib.rs".to_owned();
        let mut folder = String::new();
        for name in file.trim_end_matches(".rs").trim_end_matches("/mod").split('/') {
            let declaration = format!("mod {name};");
            let parent_text = sources.entry(parent).or_default();
            if !parent_text.contains(&declaration) {
                parent_text.push_str(&declaration);
            }
            folder = format!("{folder}{name}/");
            parent = format!("{folder}mod.rs");
        }
    }
    breaches(&sources)
}

#[test]
fn an_import_that_points_up_is_caught_however_it_is_written() {
    for text in [
        "use crate::services::runs;",
        "use crate::{model::ids, services::{runs::{self}}};",
        "pub use crate::services::runs as renamed;",
        "use super::super::services::runs;",
        "use self::super::super::services::runs;",
        "mod inner { use super::super::super::services::runs; }",
        "fn f() { use crate::services::runs; }",
        "fn f(_: Vec<crate::services::runs>) {}",
        "fn f() { format!(\"{}\", [crate::services::runs]); }",
        "macro_rules! m { () => { use $crate::{services::runs}; } }",
        "#[derive(crate::services::runs)] struct S;",
        "#[cfg(not(test))] use crate::services::runs;",
        "#[cfg(any(test, feature = \"fuzz\"))] use crate::services::runs;",
    ] {
        assert_eq!(
            check(&[("adapters/git.rs", text)]),
            ["src/adapters/git.rs names `crate::services::runs`, which is in a higher layer"],
            "{text}"
        );
    }
}

#[test]
fn each_layer_imports_only_itself_and_those_below() {
    let layers = ["doors", "services", "adapters", "model"];
    for (own_depth, own) in layers.iter().enumerate() {
        for (other_depth, other) in layers.iter().enumerate() {
            let found = check(&[(&format!("{own}/a.rs"), &format!("use crate::{other}::b;"))]);
            assert_eq!(found.len(), usize::from(other_depth < own_depth), "{own} imports {other}");
        }
    }
}

#[test]
fn the_crates_root_is_no_way_around_the_layers() {
    assert_eq!(
        check(&[("model/a.rs", "use crate::*;")]),
        ["src/model/a.rs names `crate::*`, which is in a higher layer"]
    );
}

#[test]
fn tests_comments_and_strings_may_name_anything() {
    for text in [
        "#[cfg(test)] use crate::doors::cli;",
        "#[cfg(test)] mod tests { use crate::doors::cli; }",
        "#[cfg(all(unix, test))] fn f() { println!(); }",
        "impl S { #[cfg(test)] fn f() { std::fs::read(); } }",
        "/// See [`crate::doors::cli`].\nconst TEXT: &str = \"std::env\";",
        "pub(in crate::doors) fn f() {}",
    ] {
        assert_eq!(check(&[("model/a.rs", text)]), NONE, "{text}");
    }
    assert_eq!(check(&[("model/mod.rs", "#[cfg(test)] mod tests;"), ("model/tests.rs", "use tokio;")]), NONE);
}

#[test]
fn a_circle_is_named_with_each_of_its_imports() {
    let found = check(&[
        ("services/runs/step.rs", "use crate::services::grants::Grant;"),
        ("services/grants.rs", "use super::authoring;"),
        ("services/authoring/mod.rs", "fn f() { vec![super::runs::list()]; }"),
        ("services/app.rs", "use super::{authoring, runs};"),
    ]);
    let expected = "\
a circle, services::authoring -> services::runs -> services::grants -> services::authoring:
  src/services/authoring/mod.rs names `crate::services::runs::list`
  src/services/runs/step.rs names `crate::services::grants::Grant`
  src/services/grants.rs names `crate::services::authoring`";
    assert_eq!(found, [expected]);
}

#[test]
fn a_circle_through_an_imported_layer_is_caught() {
    let found = check(&[
        ("services/a.rs", "use crate::services as layer; fn f() { layer::b::g(); }"),
        ("services/b.rs", "use super::a;"),
    ]);
    assert_eq!(found.len(), 1);
}

#[test]
fn a_circle_through_a_reexport_of_the_layer_is_caught() {
    let found = check(&[
        ("services/mod.rs", "pub use self::b::Thing;"),
        ("services/a.rs", "use super::Thing;"),
        ("services/b.rs", "use super::a;"),
    ]);
    assert_eq!(found.len(), 1);
}

#[test]
fn files_of_one_module_may_import_each_other() {
    assert_eq!(check(&[("services/runs/a.rs", "use super::b;"), ("services/runs/b.rs", "use super::a;")]), NONE);
}

#[test]
fn two_ways_to_one_module_are_no_circle() {
    let files = [("model/a.rs", "use super::{b, c};"), ("model/b.rs", "use super::c;"), ("model/c.rs", "")];
    assert_eq!(check(&files), NONE);
}

#[test]
fn a_file_outside_the_layers_is_caught() {
    assert_eq!(check(&[("util.rs", "")]), ["src/util.rs lies outside the folders of the layers"]);
    assert_eq!(check(&[("util/mod.rs", "")]), ["src/util/mod.rs lies outside the folders of the layers"]);
}

#[test]
fn the_model_names_nothing_impure() {
    for (text, path) in [
        ("use tokio::sync;", "tokio::sync"),
        ("use std::{fmt, fs};", "std::fs"),
        ("fn f() { ::std::env::args(); }", "std::env::args"),
        ("use std as s; fn f() { s::process::id(); }", "std::process::id"),
        ("struct S(std::net::IpAddr);", "std::net::IpAddr"),
        ("fn f() { tracing::warn!(\"\"); }", "tracing::warn!"),
        ("#[tracing::instrument(skip_all)] fn f() {}", "tracing::instrument"),
    ] {
        assert_eq!(check(&[("model/a.rs", text)]), [format!("src/model/a.rs names `{path}`, but the model is pure")]);
    }
    assert_eq!(check(&[("adapters/a.rs", "use {std::fs, tokio, tracing};")]), NONE);
}

#[test]
fn only_the_command_line_reads_the_environment_or_prints() {
    for (text, path) in [
        ("use std::env;", "std::env"),
        ("fn f() { println!(); }", "println!"),
        ("fn f() { select! { _ = x => eprintln!() } }", "eprintln!"),
    ] {
        assert_eq!(
            check(&[("doors/http.rs", text)]),
            [format!("src/doors/http.rs names `{path}`, but only the command line reads the environment or prints")]
        );
        assert_eq!(check(&[("doors/cli/output.rs", text)]), NONE);
    }
    assert_eq!(check(&[("doors/http.rs", "const VERSION: &str = env!(\"CARGO_PKG_VERSION\");")]), NONE);
}

#[test]
fn a_circle_among_the_files_of_the_command_line_is_caught() {
    let found = check(&[("doors/cli/a.rs", "use super::b::B;"), ("doors/cli/b.rs", "use super::a::A;")]);
    assert!(found.concat().starts_with("a circle, doors::cli::a -> doors::cli::b"), "{found:?}");
}
