use super::prelude::*;
use crate::model::workflow::file::{CONFIG_PATH, Role};
use crate::model::workflow::imports::{self, LOCK_PATH};

pub static RULE: Rule = Rule {
    id: "altered-import",
    level: Level::Error,
    summary: "An import is not as `flowpin.lock` says.",
    why: "The lock names the source and the commit of each imported file, and an edit would make that untrue. Change the \
          file in its own repository, or copy it out of `imports/` to make it yours.",
    bad: &[Other(
        "flowpin.toml",
        "[imports.platform]\nsource = \"https://example.com/platform.git\"\ntake = { review = \"^1\" }",
    )],
    good: Rewrite(&[Other(
        "flowpin.toml",
        "# `flowpin import add` writes the entry, the lock and the files together.",
    )]),
    finders: &[Finder::File(find)],
};

fn find(project: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    let catalog = project.catalog;
    let (wanted, locked) = (&catalog.config().imports, &catalog.lock().imports);
    let restore = |name: &str| format!("`flowpin import restore {name}` brings back what the lock says");
    let mut report = |message: String, hint: String| out.add(Place::Bytes(0..0), message, hint);
    if let Some((name, path)) = imports::split(&file.path) {
        match locked.get(name).map(|it| it.files.get(path)) {
            Some(Some(digest)) if *digest != file.locked_digest() => {
                let ignored =
                    if file.role == Role::Skill { "; if git ignores a file of it, `git add --force` that" } else { "" };
                report(format!("this is not what was imported, by {LOCK_PATH}"), restore(name) + ignored);
            }
            Some(None) => report(format!("{LOCK_PATH} doesn't list this"), restore(name)),
            _ => {}
        }
    }
    for (name, import) in wanted.iter().filter(|_| file.path == CONFIG_PATH) {
        if !imports::is_valid_name(name) {
            report(format!("`{name}` can't be the name of an import"), "give it another".to_owned());
        } else if locked.get(name).is_none_or(|it| it.request() != *import) {
            report(
                format!("{LOCK_PATH} doesn't have the import `{name}` on these terms"),
                format!("run `flowpin import update {name}`"),
            );
        }
    }
    for (name, import) in locked.iter().filter(|_| file.path == LOCK_PATH) {
        let missing =
            import.files.keys().map(|path| imports::folder_of(name) + path).filter(|path| catalog.item(path).is_none());
        match words::listed(missing, 5) {
            _ if !wanted.contains_key(name) => {
                report(format!("{CONFIG_PATH} has no import `{name}`"), format!("run `flowpin import remove {name}`"));
            }
            none if none.is_empty() => {}
            missing => report(format!("{missing} of the import `{name}` is missing"), restore(name)),
        }
    }
}
