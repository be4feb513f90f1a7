//! Git's hooks and drivers: installed in a repository, or set up for pushes over HTTP.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::disk;
use super::git::{self, Repo};
use crate::model::error::{Error, Result};
use crate::model::workflow::syntax::Syntax;

pub const PUSHER_VARIABLE: &str = "FLOWPIN_PUSHER";
pub const PROJECT_VARIABLE: &str = "FLOWPIN_PROJECT_PATH";
pub const PROPOSALS_ONLY_VARIABLE: &str = "FLOWPIN_PROPOSALS_ONLY";

const SCRIPTS: [(&str, &str); 3] = [
    ("pre-receive", include_str!("../../hooks/pre-receive")),
    ("post-receive", include_str!("../../hooks/post-receive")),
    ("pre-commit", include_str!("../../hooks/pre-commit")),
];
/// Marks a script that flowpin may replace.
const MARK: &str = "# Installed by `flowpin hook install`";
const RECEIVE_HOOKS: [&str; 6] =
    ["pre-receive", "update", "post-receive", "post-update", "push-to-checkout", "reference-transaction"];
/// The setting that holds each driver, its script, and the arguments that git has to be told to pass.
const DRIVERS: [(&str, &str, &str); 2] = [
    ("merge.flowpin.driver", include_str!("../../hooks/merge-driver"), " %O %A %B"),
    ("diff.flowpin.textconv", include_str!("../../hooks/textconv"), ""),
];
/// Set where the user has no value of their own.
const DEFAULTS: [(&str, &str); 3] = [
    ("receive.denyCurrentBranch", "updateInstead"),
    ("receive.advertisePushOptions", "true"),
    ("core.fsync", "committed"),
];
const BINARY_SETTING: &str = "flowpin.bin";
/// Holds a fingerprint of the hooks and drivers that were installed.
const INSTALLED_SETTING: &str = "flowpin.installed";
/// The first lines of a hook for pushes over HTTP, since a daemon outlives its binary.
const REQUIRE_BINARY: &str = r#"[ -x "$FLOWPIN_BIN" ] || {
    echo "the daemon's binary is no longer at '$FLOWPIN_BIN', so the push is refused. Restart the daemon" >&2
    exit 1
}
"#;

fn folder(repo: &Repo) -> Result<PathBuf> {
    Ok(repo.root().join(repo.git().args(["rev-parse", "--git-path", "hooks"]).text()?))
}

/// The text of a hook that git would run.
fn script(path: &Path) -> Option<String> {
    let is_executable = path.metadata().ok()?.permissions().mode() & 0o111 != 0;
    is_executable.then(|| text_of(path))
}

fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

fn calls_flowpin(script: &str, name: &str) -> bool {
    script.lines().any(|line| {
        !line.trim_start().starts_with('#') && line.contains("flowpin") && line.contains(&format!("hook {name}"))
    })
}

/// In one move, since git takes an empty hook for one that agrees.
fn write_script(repo: &Repo, path: &Path, text: &str) -> Result<()> {
    let write =
        || Ok(disk::draft(path, text.as_bytes(), PermissionsExt::from_mode(0o755))?.into_temp_path().persist(path)?);
    write().map_err(Error::io("write", path))?;
    Ok(repo.share(path)?)
}

/// A driver's whole script goes into the configuration, so that there is no file that could go missing.
fn driver_command(script: &str, arguments: &str) -> String {
    let lines: Vec<&str> = script.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')).collect();
    format!("driver() {{\n{}\n}}; driver{arguments}", lines.join("\n"))
}

/// Appends the missing lines of those that have git use the drivers for the project's workflows.
fn add_attributes(repo: &Repo) -> Result<()> {
    // A blank would end the pattern, and the others have a meaning in it. A question mark stands for any one character.
    let folder = repo.project().join("").replace(|c: char| c.is_ascii_whitespace() || "*[\\!#\"".contains(c), "?");
    let path = repo.git_dir().join("info/attributes");
    let attributes = std::fs::read(&path).unwrap_or_default();
    let known = String::from_utf8_lossy(&attributes);
    let lines =
        Syntax::EXTENSIONS.map(|extension| format!("{folder}workflows/**/*.{extension} merge=flowpin diff=flowpin"));
    let missing: String =
        lines.into_iter().filter(|line| !known.lines().any(|it| it == line)).map(|line| line + "\n").collect();
    if missing.is_empty() {
        return Ok(());
    }
    let gap = if attributes.last().is_none_or(|last| *last == b'\n') { "" } else { "\n" };
    repo.make_dir(&repo.git_dir().join("info"))?;
    let written = std::fs::write(&path, [&attributes, gap.as_bytes(), missing.as_bytes()].concat());
    written.map_err(Error::io("write", &path))?;
    Ok(repo.share(&path)?)
}

/// Whether a push over a path or SSH is checked.
pub fn guards_pushes(repo: &Repo) -> bool {
    script(&repo.git_dir().join("hooks/pre-receive")).is_some_and(|script| calls_flowpin(&script, "pre-receive"))
}

/// Installs the hooks and drivers, and gives a line on each. A hook of the user's own stays as it is.
pub fn install(repo: &Repo, program: &Path) -> Result<Vec<String>> {
    git::require_version()?;
    let (folder, mut report) = (folder(repo)?, Vec::new());
    // Hooks in a shared folder would run for every repository that uses it.
    let is_own = folder.canonicalize().unwrap_or(folder.clone()).starts_with(repo.git_dir());
    for (name, text) in SCRIPTS.into_iter().filter(|(name, _)| *name != "pre-commit" || repo.work_dir().is_some()) {
        let path = folder.join(name);
        let existing = path.symlink_metadata().is_ok().then(|| text_of(&path));
        report.push(match existing {
            Some(own) if own != text && calls_flowpin(&own, name) && !own.contains(MARK) => {
                format!("{name}: yours already calls flowpin")
            }
            other if !is_own || other.as_ref().is_some_and(|own| !own.contains(MARK)) => {
                format!("{name}: left `{}` as it is; add `flowpin hook {name} || exit 1` to it", path.display())
            }
            _ => {
                repo.make_dir(&folder)?;
                write_script(repo, &path, text)?;
                format!("{name}: installed")
            }
        });
    }
    repo.set_own_setting(BINARY_SETTING, program)?;
    for (key, script, arguments) in DRIVERS {
        repo.set_own_setting(key, driver_command(script, arguments))?;
    }
    // Git refuses to merge with a driver that has a name and no command.
    repo.set_own_setting("merge.flowpin.name", "flowpin's merge by node and field")?;
    for (key, value) in DEFAULTS.into_iter().filter(|(key, _)| repo.setting(key).is_none()) {
        repo.set_own_setting(key, value)?;
    }
    repo.remember_project()?;
    add_attributes(repo)?;
    repo.set_own_setting(INSTALLED_SETTING, own_fingerprint())?;
    report.push("merge and diff drivers: installed".to_owned());
    Ok(report)
}

/// Installs again where another release has installed, or the binary that git is told to run is gone.
pub fn renew(repo: &Repo, program: &Path) -> Result<()> {
    let Some(recorded) = repo.own_setting(BINARY_SETTING).map(PathBuf::from) else { return Ok(()) };
    // One that this user merely can't see may work for the others.
    let is_gone = matches!(recorded.try_exists(), Ok(false));
    if is_gone || repo.own_setting(INSTALLED_SETTING) != Some(own_fingerprint()) {
        let report = install(repo, if is_gone { program } else { &recorded })?;
        tracing::info!("renewed git's hooks and drivers: {}", report.join("; "));
    }
    Ok(())
}

fn own_fingerprint() -> String {
    fingerprint(SCRIPTS.map(|(_, text)| text).into_iter().chain(DRIVERS.map(|(_, text, _)| text)))
}

/// A hooks folder for a push over HTTP. It runs the repository's own hooks, and flowpin's whether installed or not.
///
/// Pushes with the same hooks share one folder, which stays. So a daemon that is killed has nothing to clear away.
pub fn for_http_push(repo: &Repo) -> Result<PathBuf> {
    let (own_folder, mut scripts) = (folder(repo)?, Vec::new());
    for name in RECEIVE_HOOKS {
        let path = own_folder.join(name);
        let is_ours = SCRIPTS.iter().any(|(ours, _)| *ours == name);
        let own = script(&path).filter(|script| !script.contains(MARK));
        let run_own = own.as_ref().and_then(|_| Some(shlex::try_quote(path.to_str()?).ok()?.into_owned()));
        let body = match (run_own, is_ours) {
            (None, false) => continue,
            (Some(own), false) => format!("exec {own} \"$@\""),
            (None, true) => format!("exec \"$FLOWPIN_BIN\" hook {name}"),
            (Some(own), true) => {
                let verdict = if name == "pre-receive" { " || exit" } else { "" };
                format!(
                    "refs=$(cat)\nprintf '%s\\n' \"$refs\" | {own}{verdict}\nprintf '%s\\n' \"$refs\" | \"$FLOWPIN_BIN\" hook {name}"
                )
            }
        };
        let guard = if name == "pre-receive" { REQUIRE_BINARY } else { "" };
        scripts.push((name, format!("#!/bin/sh\n{guard}{body}\n")));
    }
    let hooks = repo.make_state_dir()?.join(format!("hooks/{}", fingerprint(scripts.iter().map(|(_, text)| &**text))));
    hooks.ancestors().take(2).try_for_each(|folder| repo.make_dir(folder))?;
    for (name, text) in scripts.iter().filter(|(name, text)| script(&hooks.join(name)).as_ref() != Some(text)) {
        write_script(repo, &hooks.join(name), text)?;
    }
    Ok(hooks)
}

fn fingerprint<'a>(scripts: impl Iterator<Item = &'a str>) -> String {
    hex::encode(&Sha256::digest(scripts.collect::<String>())[..8])
}
