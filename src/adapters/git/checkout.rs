//! A work tree that follows its branch to another commit, and the way back if the branch then doesn't move.

use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Git, Oid, Repo, Result, failed};
use crate::model::ids::CommitId;

/// Git writes a large file in whole blocks of a multiple of this size.
const BLOCK_BYTES: usize = 4_096;

/// What git is about to change in a work tree. Files with changes of a person's are left out, since git refuses to
/// touch those.
#[derive(Serialize, Deserialize)]
pub struct Checkout {
    pub folder: PathBuf,
    files: Vec<FileUpdate>,
}

#[derive(Serialize, Deserialize)]
struct FileUpdate {
    path: String,
    before: Option<Version>,
    after: Option<Version>,
}

/// One version of a file, in git's own words.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Version {
    mode: String,
    id: String,
}

impl Version {
    /// Git gives an absent file a mode of zeros.
    fn new(mode: &str, id: &str) -> Option<Self> {
        (mode != "000000").then(|| Self { mode: mode.to_owned(), id: id.to_owned() })
    }
}

/// The files that differ from the last commit or are unknown to git, among the given paths or else among all.
pub fn uncommitted(folder: &Path, paths: &[String]) -> Result<Vec<String>> {
    let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
    // Asking for every ignored file would read whole build folders.
    let git = Git::inside(folder).env("GIT_OPTIONAL_LOCKS", "0").args(status);
    let listing = git.args((!paths.is_empty()).then_some("--ignored")).args(["--"]).args(paths).text()?;
    Ok(listing.split('\0').filter_map(|line| line.get(3..)).map(str::to_owned).collect())
}

impl Checkout {
    /// Without `old`, the branch has no commit yet.
    pub fn plan(repo: &Repo, folder: &Path, old: Option<CommitId>, new: CommitId) -> Result<Self> {
        let old = old.map_or(Oid::empty_tree(new.object().kind()), CommitId::object);
        let diff = ["diff-tree", "-r", "-z", "--no-renames", &old.to_string(), &new.to_string()];
        let listing = repo.git().args(diff).text()?;
        let dirty: HashSet<String> = uncommitted(folder, &[])?.into_iter().collect();
        let mut files = Vec::new();
        let mut fields = listing.split('\0');
        while let Some((stat, path)) = fields.next().zip(fields.next()) {
            let [old_mode, new_mode, old_id, new_id, _] =
                stat.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let before = Version::new(old_mode, old_id);
            let is_ignored_file = before.is_none() && folder.join(path).is_file();
            if !dirty.contains(path) && !is_ignored_file {
                files.push(FileUpdate { path: path.to_owned(), before, after: Version::new(new_mode, new_id) });
            }
        }
        Ok(Self { folder: folder.to_owned(), files })
    }

    /// Takes back as much of the change as was made. A file that someone has edited or staged since stays as it is.
    pub fn undo(&self) -> Result<()> {
        let index = self.index()?;
        let is_staged_by_a_person =
            |file: &&FileUpdate| ![&file.before, &file.after].contains(&&index.get(&file.path).cloned());
        let files: Vec<&FileUpdate> = self.files.iter().filter(|file| !is_staged_by_a_person(file)).collect();

        let staged: Vec<_> = files.iter().filter(|file| index.get(&file.path) != file.before.as_ref()).collect();
        let entries = staged.iter().filter_map(|file| match (&file.before, &file.after) {
            (Some(Version { mode, id }), _) => Some(format!("{mode} {id}\t{}\0", file.path)),
            // The mode 0 takes a file out of the index.
            (None, after) => Some(format!("0 {}\t{}\0", after.as_ref()?.id, file.path)),
        });
        self.feed(&["update-index", "-z", "--index-info"], entries.collect())?;

        // New files go first, since their folder may have taken the place of a file that has to come back.
        let (added, others): (Vec<&FileUpdate>, _) = files.iter().partition(|file| file.before.is_none());
        for file in added {
            if self.was_written_by_git(file)? {
                self.remove(&file.path)?;
            }
        }
        let mut to_restore = String::new();
        for file in others {
            if self.was_written_by_git(file)? {
                to_restore += &format!("{}\0", file.path);
            }
        }
        if !staged.is_empty() || !to_restore.is_empty() {
            tracing::warn!("put back the files of `{}`, whose update had been cut short", self.folder.display());
        }
        self.feed(&["checkout-index", "--force", "--index", "-z", "--stdin"], to_restore)
    }

    fn feed(&self, arguments: &[&str], input: String) -> Result<()> {
        if !input.is_empty() {
            Git::inside(&self.folder).args(arguments).input(input.as_bytes()).text()?;
        }
        Ok(())
    }

    fn index(&self) -> Result<HashMap<String, Version>> {
        let listing = Git::inside(&self.folder).args(["ls-files", "--stage", "-z"]).text()?;
        let entry = |line: &str| {
            let (stat, path) = line.split_once('\t')?;
            let mut words = stat.split(' ');
            Some((path.to_owned(), Version::new(words.next()?, words.next()?)?))
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    /// Git removes a file, makes it anew, and then writes it. Whether the file is at one of those stages.
    fn was_written_by_git(&self, file: &FileUpdate) -> Result<bool> {
        let path = self.folder.join(&file.path);
        let Ok(metadata) = path.symlink_metadata() else { return Ok(true) };
        let Some(after) = &file.after else { return Ok(false) };
        if metadata.is_dir() {
            return Ok(false);
        }
        let read = match metadata.is_symlink() {
            true => path.read_link().map(|target| target.into_os_string().into_vec()),
            false => std::fs::read(&path),
        };
        let bytes = read.map_err(failed(|| format!("read `{}`", path.display())))?;
        let git = |arguments: &[&str]| Git::inside(&self.folder).args(arguments);
        let hash = |option: &str| git(&["hash-object", "--stdin", option]).input(&bytes).text();
        // Git may have converted it on the way out, for example its line ends.
        let at_its_path = format!("--path={}", file.path);
        let ids = [hash("--no-filters")?, hash(&at_its_path)?];
        if ids.contains(&after.id) {
            return Ok(true);
        }
        if bytes.len() % BLOCK_BYTES != 0 || file.before.as_ref().is_some_and(|before| ids.contains(&before.id)) {
            return Ok(false);
        }
        if let Ok(whole) = git(&["cat-file", "--filters", &at_its_path, &after.id]).bytes() {
            return Ok(whole.starts_with(&bytes));
        }
        // No ref keeps the new version, so `git gc` may have dropped it. Then only the size says that git was cut short.
        let copy = hash("-w")?;
        tracing::warn!("`{}` looks half written. If it was your work, `git show {copy}` has it", path.display());
        Ok(true)
    }

    /// Removes a file, and the folders that this leaves empty.
    fn remove(&self, path: &str) -> Result<()> {
        let file = self.folder.join(path);
        if file.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()) {
            std::fs::remove_file(&file).map_err(failed(|| format!("remove `{}`", file.display())))?;
        }
        let folders = Path::new(path).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        folders.map(|folder| std::fs::remove_dir(self.folder.join(folder))).take_while(|it| it.is_ok()).for_each(drop);
        Ok(())
    }
}
