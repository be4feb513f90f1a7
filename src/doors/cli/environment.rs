//! What this process was started with.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::model::error::{Error, Result};

/// A variable of the environment, where an empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// This binary.
pub fn program() -> Result<PathBuf> {
    std::env::current_exe().map_err(Error::io("find", "flowpin".as_ref()))
}

/// Reads an argument as one of the core's enums, by its name.
pub fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name))
        .try_map(move |given| all.into_iter().find(|it| name(*it) == given).ok_or("unknown value"))
}
