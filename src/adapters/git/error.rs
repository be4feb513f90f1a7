//! What can go wrong in git, and what to do about it.

use std::path::PathBuf;

use super::Oid;
use super::version::OLDEST;
use crate::model::{error, limits, words};

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{}` is not in a git repository", .0.display())]
    NotARepository(PathBuf),
    #[error("this repository holds several projects: {}", words::listed(.0, 10))]
    SeveralProjects(Vec<String>),
    #[error("this repository keeps its refs in a reftable, which flowpin can't read")]
    Reftable,
    #[error("this is git {major}.{minor}, and flowpin needs git {}.{} or newer", OLDEST.0, OLDEST.1)]
    TooOld { major: u32, minor: u32 },
    #[error("this git can't merge without a work tree, which takes git 2.38 or newer")]
    CannotMerge,
    #[error("this clone is shallow, and versions come from the whole history")]
    Shallow,
    #[error("`{}` is not a commit of this repository", words::clip(.0, 100))]
    UnknownRevision(String),
    #[error("git object {0} is missing")]
    Missing(Oid),
    #[error("could not read git object {id}: {source}")]
    Damaged { id: Oid, source: Cause },
    #[error("the commit has more files and folders than the limit of {}", limits::number(limits::TREE_ENTRIES))]
    TooManyFiles,
    #[error("another push or edit has had its turn in this repository for {0} seconds")]
    Busy(u64),
    #[error("could not {action}: {}", words::causes(&**source))]
    Failed { action: String, source: Cause },
}

pub type Result<T> = std::result::Result<T, Error>;

/// For `map_err`: names the action that an error of gix, git or the file system interrupted.
pub fn failed<E: Into<Cause>>(action: impl FnOnce() -> String) -> impl FnOnce(E) -> Error {
    |source| Error::Failed { action: action(), source: source.into() }
}

impl From<Error> for error::Error {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let worded = match error {
            Error::NotARepository(_) => {
                Self::not_found(message).hint("pass `--repo DIR`, or make a repository with `flowpin init DIR`")
            }
            Error::SeveralProjects(_) => {
                Self::invalid(message).hint("name one with `--path`, or run this in its folder")
            }
            Error::Reftable => Self::invalid(message).hint("convert it with `git refs migrate --ref-format=files`"),
            Error::TooOld { .. } | Error::CannotMerge => {
                Self::invalid(message).hint("upgrade git, or put a newer one first on the `PATH`")
            }
            Error::Shallow => Self::invalid(message)
                .hint("run `git fetch --unshallow --tags`; in GitHub Actions, check out with `fetch-depth: 0`"),
            Error::UnknownRevision(_) => Self::not_found(message)
                .hint("name a branch, a tag or a hash; a commit that is only on a remote has to be fetched first"),
            Error::Missing(_) => Self::unavailable(message).hint("fetch it again from a clone that has it"),
            Error::Damaged { .. } => Self::unavailable(message).hint("`git fsck` shows the damage"),
            Error::TooManyFiles => {
                Self::over_limit(message, "move other files out of flowpin's folders, or split the change")
            }
            Error::Busy(_) => {
                Self::unavailable(message).hint("try again; if it stays so, look for a git hook that hangs")
            }
            Error::Failed { .. } => Self::unavailable(message),
        };
        worded.caused_by(error)
    }
}
