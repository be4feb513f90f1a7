//! Making a mirror, in a form that flowpin can read and that its remote can be fetched into.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use crate::adapters::forge;
use crate::adapters::git::{self, Git, Repo};
use crate::model::error::{Error, Result};
use crate::services::settings::Settings;

/// A file that is in the folder for as long as the mirror is being made.
const UNFINISHED: &str = "flowpin-unfinished";
/// What would keep a second `git init` from finishing the work of one that was killed.
const LEFTOVERS: [&str; 4] = ["HEAD", "HEAD.lock", "config", "config.lock"];
/// How git says that the remote uses another hash, in protocol 2 and in the older ones.
const OTHER_HASH: [&str; 2] = ["mismatched algorithms", "does not support this repository's object format"];

/// Opens the mirror of a URL, making it if the folder is missing or empty. This doesn't ask the remote, which may be down.
pub fn open_mirror(folder: &Path, url: &str) -> Result<Repo> {
    // A relative path would be read from inside the mirror.
    let url = Path::new(url).canonicalize().map_or(url.to_owned(), |path| path.to_string_lossy().into_owned());
    std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    // A second daemon must not take the first one's work for the remains of a crash.
    let _turn = File::open(folder).and_then(|turn| turn.lock().map(|()| turn)).inspect_err(|error| {
        tracing::debug!(%error, "this file system can't lock a folder");
    });
    let is_empty = folder.read_dir().map_err(Error::io("list", folder))?.next().is_none();
    if is_empty || folder.join(UNFINISHED).exists() {
        make(folder, &url)?;
    } else if folder.join("reftable").is_dir() && has_no_objects(folder) {
        Git::inside(folder).env("GIT_DIR", ".").args(["refs", "migrate", "--ref-format=files"]).output()?;
    }

    let repo = Repo::discover(folder)?;
    let has_url = repo.setting("remote.origin.url").as_ref() == Some(&url);
    let is_ours = has_url
        || Settings::load(&repo).ok().flatten().is_some_and(|settings| settings.mirror)
        || repo.reader().references("refs/heads/")?.is_empty();
    if repo.work_dir().is_some() || !is_ours {
        let message = format!("`{}` is not a mirror, and a fetch would overwrite its branches", repo.root().display());
        return Err(Error::invalid(message).hint("give `--repo` a new folder"));
    }
    if !has_url {
        repo.set_own_setting("remote.origin.url", &url)?;
    }
    Ok(repo)
}

fn make(folder: &Path, url: &str) -> Result<()> {
    let mark = folder.join(UNFINISHED);
    File::create(&mark).map_err(Error::io("create", &mark))?;
    for path in LEFTOVERS.map(|name| folder.join(name)) {
        match std::fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => other.map_err(Error::io("remove", &path))?,
        }
    }
    // `--ref-format` would fail on a git that has no reftables. The hash is a guess, which the first fetch corrects.
    let init = Git::inside(folder).env("GIT_DEFAULT_REF_FORMAT", "files").args(["init", "--quiet", "--bare"]);
    init.args(["--object-format=sha1", &format!("--initial-branch={}", git::MAIN)]).text()?;
    Repo::discover(folder)?.set_own_setting("remote.origin.url", url)?;
    std::fs::remove_file(&mark).map_err(Error::io("remove", &mark))
}

fn has_no_objects(git_dir: &Path) -> bool {
    let mut entries = walkdir::WalkDir::new(git_dir.join("objects")).into_iter();
    entries.all(|entry| entry.is_ok_and(|entry| entry.file_type().is_dir()))
}

/// Settings that would have a fetch or a push do more than it is asked to, such as send or delete the release tags.
const OVERRULED: [(&str, &str); 8] = [
    // A mirror made by `git clone --mirror` would otherwise push, and delete, everything.
    ("remote.origin.mirror", "false"),
    ("push.followTags", "false"),
    ("push.pushOption", ""),
    ("push.recurseSubmodules", "no"),
    ("fetch.pruneTags", "false"),
    ("remote.origin.pruneTags", "false"),
    ("fetch.recurseSubmodules", "false"),
    ("gc.autoDetach", "false"),
];

/// Git tells each of its helpers of a password that has worked, and they store it. So this is the only helper, and it
/// passes on to the user's own whatever isn't about the token.
const CREDENTIAL_HELPER: &str = r#"!f() {
    request=$(cat)
    own() { printf '%s\n\n' "$request" | GIT_CONFIG_PARAMETERS= GIT_ASKPASS=false git credential "$1" 2>/dev/null; }
    case $1:$request in
    get:*) own fill || printf 'username=x-access-token\npassword=%s\n' "$FLOWPIN_FORGE_TOKEN" ;;
    *"password=$FLOWPIN_FORGE_TOKEN"*) ;;
    store:*) own approve ;;
    erase:*) own reject ;;
    esac
}; f"#;

/// Git for a fetch or a push. Over HTTP, the forge's token is its password unless it has one of the user's own.
pub fn talking_to_remote(repo: &Repo, url: Option<&str>, forge_token: Option<&str>) -> Git {
    let git = OVERRULED.into_iter().fold(repo.git(), |git, (key, value)| git.config(key, value));
    let Some((site, token)) = url.and_then(forge::web_origin).zip(forge_token) else { return git };
    let helpers = format!("credential.{site}.helper");
    // An empty helper drops those before it. The token is in the environment, since anyone can read a command line.
    git.config(&helpers, "").config(&helpers, CREDENTIAL_HELPER).env("FLOWPIN_FORGE_TOKEN", token)
}

/// Points the mirror's `HEAD` at `main` if the remote has that, and else at the remote's default branch.
pub async fn adopt_default_branch(repo: &Repo, forge_token: Option<&str>, timeout: Duration) -> git::Result<()> {
    let git = talking_to_remote(repo, repo.setting("remote.origin.url").as_deref(), forge_token);
    let main = git::branch_ref(git::MAIN);
    let listing = git.args(["ls-remote", "--symref", "origin", "HEAD", &main]).within(timeout).await?;
    let has_main = listing.lines().any(|line| line.ends_with(&format!("\t{main}")) && !line.starts_with("ref: "));
    let default = listing.lines().find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
    let branch = default.filter(|name| !has_main && git::is_branch_name(name)).unwrap_or(git::MAIN);
    repo.git().args(["symbolic-ref", "HEAD", &git::branch_ref(branch)]).text().map(drop)
}

/// Runs a fetch. A mirror that is still empty takes on the hash that its remote turns out to use.
pub async fn fetch(repo: &Repo, command: impl Fn() -> Git, timeout: Duration) -> git::Result<()> {
    let is_other_hash = |error: &git::Error| OTHER_HASH.iter().any(|words| error.to_string().contains(words));
    match command().within(timeout).await {
        Err(error) if is_other_hash(&error) && has_no_objects(repo.git_dir()) => {
            repo.switch_hash()?;
            command().within(timeout).await.map(drop)
        }
        fetched => fetched.map(drop),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_helper_is_asked_first_and_never_learns_the_token() {
        let folder = tempfile::tempdir().unwrap();
        let (repo, stored) =
            (open_mirror(folder.path(), "https://forge.invalid/a.git").unwrap(), folder.path().join("stored"));
        repo.set_own_setting("credential.helper", format!("store --file {}", stored.display())).unwrap();
        let credential = |action: &str, fields: &str| {
            let git = talking_to_remote(&repo, Some("https://forge.invalid/a.git"), Some("secret"));
            let git =
                git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").args(["credential", action]);
            git.input(format!("protocol=https\nhost=forge.invalid\n{fields}\n").as_bytes()).text().unwrap()
        };
        assert!(credential("fill", "").contains("password=secret"));
        credential("approve", "username=x-access-token\npassword=secret\n");
        assert!(!stored.exists());
        credential("approve", "username=me\npassword=mine\n");
        assert!(credential("fill", "").contains("password=mine"));
    }
}
