//! Replaces the hooks and drivers of an earlier release, whose merge drops a side when the binary has moved.

use std::path::Path;

use super::{
    BINARY_SETTING, DRIVERS, MARK, SCRIPTS, add_attributes, attributes_line, attributes_path, driver_command, script,
    set, set_defaults, write_script,
};
use crate::adapters::git::Repo;
use crate::model::error::Result;

/// How the old hooks and drivers found the binary.
const OLD_SEARCH: [&str; 2] = ["flowpin=$(git config flowpin.bin)", r#"[ -x "$flowpin" ] || flowpin=flowpin"#];
/// What the old drivers ran, in the order of [`DRIVERS`].
const OLD_DRIVERS: [&str; 2] = ["merge-driver %O %A %B", "textconv"];

/// Brings what is installed up to date, and leaves alone whatever the user has changed. With nothing to do, it runs no
/// git process. `program` takes the place of a recorded binary that is gone.
///
/// A failure is only logged, since the caller's own work doesn't depend on this.
pub fn renew(repo: &Repo, program: Option<&Path>) {
    let renewed = renew_drivers(repo)
        .and_then(|()| renew_hooks(repo))
        .and_then(|()| renew_attributes(repo))
        .and_then(|()| program.map_or(Ok(()), |program| replace_missing_binary(repo, program)));
    if let Err(error) = renewed {
        tracing::error!(cause = error.message, "could not update git's hooks and drivers; run `flowpin hook install`");
    }
}

fn renew_drivers(repo: &Repo) -> Result<()> {
    for ((key, script, arguments), old) in DRIVERS.into_iter().zip(OLD_DRIVERS) {
        if repo.own_setting(key) == Some(format!(r#"{}; "$flowpin" {old}"#, OLD_SEARCH.join("; "))) {
            set_defaults(repo)?;
            set(repo, key, driver_command(script, arguments))?;
        }
    }
    Ok(())
}

fn renew_hooks(repo: &Repo) -> Result<()> {
    for (name, text) in SCRIPTS {
        let path = repo.git_dir().join("hooks").join(name);
        let call = format!(r#"exec "$flowpin" hook {name}"#);
        let is_old = |installed: String| {
            let commands = installed.lines().filter(|line| !line.starts_with('#'));
            installed.contains(MARK) && commands.eq(OLD_SEARCH.into_iter().chain([call.as_str()]))
        };
        if script(&path).is_some_and(is_old) {
            write_script(repo, &path, text)?;
        }
    }
    Ok(())
}

/// An earlier release gave the drivers only to JSON.
fn renew_attributes(repo: &Repo) -> Result<()> {
    let attributes = std::fs::read_to_string(attributes_path(repo)).unwrap_or_default();
    let for_json = attributes_line("", "json");
    let mut folders =
        attributes.lines().filter(|line| !line.starts_with('#')).filter_map(|it| it.strip_suffix(&for_json));
    folders.try_for_each(|folder| add_attributes(repo, folder))
}

fn replace_missing_binary(repo: &Repo, program: &Path) -> Result<()> {
    // One that this user merely can't see may work for the others.
    let is_gone = |recorded: &String| matches!(Path::new(recorded).try_exists(), Ok(false));
    if let Some(gone) = repo.own_setting(BINARY_SETTING).filter(is_gone) {
        set(repo, BINARY_SETTING, program)?;
        tracing::info!("`{gone}` is gone, so git's hooks and drivers now run `{}`", program.display());
    }
    Ok(())
}
