//! `convert`, which replaces workflows and scenarios with the same in the other syntax.

use std::path::PathBuf;

use super::prelude::*;
use crate::model::workflow::syntax::Syntax;
use crate::services::converting;

#[derive(clap::Args)]
pub struct Convert {
    /// Files, or folders to take them from
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The syntax to write
    #[arg(long, value_parser = one_of([Syntax::Yaml, Syntax::Json], Syntax::extension))]
    to: Syntax,
}

pub fn command(place: &Place, Convert { paths, to }: Convert) -> Answer {
    let files = converting::find(paths.iter().map(|given| place.locate(given)), to)?;
    let count = converting::rewrite(&files, to, |old, new| {
        output::line(match new.dropped_comments {
            _ if old == new.path => format!("{old}: its conditions are now trees"),
            0 => format!("{old} → {}", new.path),
            count => format!("{old} → {}, without its {}", new.path, words::count(count, "comment")),
        });
    })?;
    if count == 0 {
        let name = to.extension().to_uppercase();
        output::line(format!("Nothing to convert: {} in {name} already.", words::count(files.len(), "file")));
    }
    Ok(true)
}
