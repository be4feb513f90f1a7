//! The limits on the files of one commit together. A small push can name one blob thousands of times.

use serde::{Deserialize, Serialize};

use super::basis::Bases;
use super::file::Role;
use super::inventory::Inventory;
use crate::model::{limits, words};

/// Files beyond this weight are read again once the whole is known to be within the limits. So refusing a commit takes
/// less memory than serving one may.
const KEPT_WHILE_IN_DOUBT: usize = limits::COMMIT_WEIGHT / 3;
/// What it takes to look a file up, in units of weight.
const LOOKUP: usize = 50;

/// Of one file, or of several.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Size {
    pub bytes: usize,
    pub nodes: usize,
    pub weight: usize,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("the files together pass the limit of {0}")]
pub struct Excess(String);

fn within(amount: usize, limit: usize, unit: &str) -> Result<(), Excess> {
    if amount <= limit { Ok(()) } else { Err(Excess(format!("{} {unit}", limits::number(limit)))) }
}

/// Adds files up as they are read, so that reading stops at a limit.
#[derive(Default)]
pub struct Tally(Size);

impl Tally {
    /// Takes the path and the length of each file, which are known before any is read. One past the limit for a file
    /// never is.
    pub fn of_lengths<'a>(files: impl Iterator<Item = (&'a str, usize)>) -> Result<Self, Excess> {
        let mut bytes = 0;
        for (index, (path, length)) in files.enumerate() {
            bytes += if length <= limits::FILE_BYTES { length } else { 0 };
            let at_this_file = |Excess(limit)| Excess(format!("{limit}, at `{}`", words::clip(path, 200)));
            within(index + 1, limits::COMMIT_FILES, "files").map_err(at_this_file)?;
            if bytes > limits::COMMIT_BYTES {
                return Err(at_this_file(Excess(limits::bytes(limits::COMMIT_BYTES))));
            }
        }
        Ok(Self::default())
    }

    /// Gives whether the file may stay in memory for now.
    pub fn add(&mut self, file: Size) -> Result<bool, Excess> {
        self.0.bytes += file.bytes;
        self.0.nodes += file.nodes;
        self.0.weight += file.weight;
        // A skill's length isn't known before it is read.
        if self.0.bytes > limits::COMMIT_BYTES {
            return Err(Excess(limits::bytes(limits::COMMIT_BYTES)));
        }
        within(self.0.nodes, limits::COMMIT_NODES, "nodes")?;
        within(self.0.weight, limits::COMMIT_WEIGHT, "in weight")?;
        Ok(self.0.weight <= KEPT_WHILE_IN_DOUBT)
    }
}

/// What `exclude` leaves out counts too, since it is read.
pub(super) fn measure(inventory: &Inventory) -> Result<(), Excess> {
    let items = || inventory.items().chain(inventory.excluded().iter().map(AsRef::as_ref));
    let mut tally = Tally::of_lengths(items().map(|item| (item.path.as_str(), item.size().bytes)))?;
    items().try_for_each(|item| tally.add(item.size()).map(drop))?;

    let (bases, mut reach) = (Bases::of(inventory), 0);
    for (position, item) in inventory.items().enumerate() {
        // The rules look into what a workflow reaches. A scenario's work is counted as it runs.
        let weight = |used: usize| if item.role == Role::Workflow { inventory.at(used).size().weight } else { 0 };
        let basis = bases.at(position);
        reach += LOOKUP * basis.all().count() + basis.read.into_iter().map(weight).sum::<usize>();
        within(
            reach,
            limits::COMMIT_REACH,
            "in weight, with a subgraph or a playbook counted for each workflow that uses it",
        )?;
    }
    Ok(())
}
