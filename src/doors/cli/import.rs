//! `import`.

use std::path::Path;

use super::prelude::*;
use crate::adapters::hooks::PROJECT_VARIABLE;
use crate::services::files::Provenance;
use crate::services::importing::{Importer, Listing};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Copy a released workflow, playbook or skill, and all that it reaches, into imports/
    Add {
        /// The other repository, as `git clone` takes it
        url: String,
        /// NAME or NAME@RANGE, or for a skill NAME@REF. `playbooks/NAME` and `skills/NAME` say which is meant
        name: String,
        /// The prefix of its names here
        #[arg(long = "as", value_name = "IMPORT")]
        import: String,
        /// The project's or the skill's folder in the other repository
        #[arg(long = "path", id = "project_path", value_name = "DIR")]
        path: Option<String>,
    },
    /// Move to the newest releases within the ranges
    Update {
        /// Only this import
        name: Option<String>,
    },
    /// Show what is imported, and what is outdated
    List(Output),
    /// Undo an `add`
    Remove {
        /// IMPORT, or IMPORT/NAME
        name: String,
    },
    /// Bring the files back to what flowpin.lock says, over any edits
    Restore {
        /// Only this import
        name: Option<String>,
    },
}

pub async fn command(place: &Place, command: Command) -> Answer {
    let path = if matches!(command, Command::Add { .. }) { variable(PROJECT_VARIABLE) } else { place.path.clone() };
    let place = Place { path, repo: place.repo.clone(), branch: None, database: None, server: None };
    let root = match place.repo() {
        Ok(repo) => repo.project_dir(),
        Err(_) => matches!(place.files(None)?.provenance, Provenance::Loose).then(|| place.folder()),
    };
    let root = root
        .ok_or_else(|| Error::invalid("a bare repository has no files to import into").hint("run this in a clone"))?;
    let mut importer = Importer::open(&root)?;
    let lines = match command {
        // The parser hands the variable's value down to this option too.
        Command::Add { url, name, import, path } => {
            importer.add(&import, &from_root(&url, &root), path.filter(|_| is_path_typed()), &name).await?
        }
        Command::Update { name } => importer.update(name.as_deref()).await?,
        Command::Remove { name } => importer.remove(&name)?,
        Command::Restore { name } => importer.restore(name.as_deref()).await?,
        Command::List(out) => {
            let imports = importer.list().await;
            out.print(&serde_json::json!({"imports": imports}), |_| print_list(&imports));
            return Ok(true);
        }
    };
    if lines.is_empty() {
        output::line("Nothing is imported.");
        return Ok(true);
    }
    lines.iter().for_each(output::line);
    let errors = importer.errors();
    output::diagnostics(&errors, None);
    output::line(if errors.is_empty() {
        "`flowpin diff` shows the change, which is yours to commit."
    } else {
        "Fix these before you commit."
    });
    Ok(errors.is_empty())
}

fn is_path_typed() -> bool {
    std::env::args_os().any(|word| word == "--path" || word.as_encoded_bytes().starts_with(b"--path="))
}

/// A relative path was typed from the current folder, and is kept as one from the project's.
fn from_root(url: &str, root: &Path) -> String {
    let absolute =
        Path::new(url).canonicalize().ok().filter(|path| root.join(url).canonicalize().ok().as_ref() != Some(path));
    absolute.map_or(url.to_owned(), |path| path.to_string_lossy().into_owned())
}

fn print_list(imports: &[Listing]) {
    if imports.is_empty() {
        output::line("Nothing is imported.");
    }
    output::table(imports.iter().map(|it| {
        let beyond = it
            .latest
            .as_ref()
            .filter(|latest| Some(*latest) > it.version.as_ref() && it.update != Some(latest.to_string()));
        let news = it
            .update
            .iter()
            .map(|update| format!("`update` takes {update}"))
            .chain(beyond.map(|latest| format!("the source is at {latest}")));
        let state = match &it.error {
            Some(error) => format!("unknown: {error}"),
            None if it.outdated => format!("outdated: {}", news.collect::<Vec<_>>().join(", ")),
            None => "up to date".to_owned(),
        };
        let version = it.version.as_ref().map_or_else(|| it.commit.short(), ToString::to_string);
        [it.name.clone(), it.range.clone(), version, it.source.clone(), state]
    }));
}
