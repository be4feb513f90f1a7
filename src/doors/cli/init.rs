//! `init`.

use std::path::PathBuf;

use super::prelude::*;
use crate::services::init;

#[derive(clap::Args)]
pub struct Init {
    /// A new or empty folder. Outside a repository, it becomes one
    dir: Option<PathBuf>,
}

pub fn command(place: &Place, Init { dir }: Init) -> Answer {
    let folder = match dir {
        Some(_) if place.repo.is_some() => return Err(Error::invalid("name the folder or pass `--repo`, not both")),
        Some(dir) => dir,
        None => place.folder().join(place.path.as_deref().unwrap_or_default()).components().collect(),
    };
    let is_repository = init::create(&folder, &program()?)?.project().is_top();
    let folder = folder.display().to_string();
    let quoted = shlex::try_quote(&folder).unwrap_or_default();
    output::line(match is_repository {
        true => format!("Made a repository in {folder}. To serve it:\n\n    flowpin serve --repo {quoted}"),
        false => format!(
            "Made a project in {folder}, which is part of the repository around it. To serve it:\n\n    \
             git add {quoted} && git commit -m 'Add workflows'\n    flowpin serve --repo {quoted}\n\n\
             GitHub runs the job in its `.github/` only once you move that to the top of the repository."
        ),
    });
    Ok(true)
}
