//! The notes that a step touches. Two steps whose footprints overlap have to act as if one came after the other.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::engine::{Note, NoteFilter};
use crate::model::ids::RunId;

/// What a step saw of the notes. It holds for as long as the same read would see the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum NoteRead {
    /// The version is 0 where there was no such note.
    Key { key: String, version: u32 },
    /// Versions are never removed, so their number changes when a note comes to match. The notes that were found are
    /// read by their keys as well.
    Search { filter: NoteFilter, matching_versions: i64 },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Footprint {
    pub reads: BTreeSet<NoteRead>,
    /// The key and the tags of each note that is saved.
    writes: Vec<(String, Vec<String>)>,
}

/// A step that is sending a notification, which can't be taken back. Until its commit, what it has read must stay true.
#[derive(Debug, Serialize, Deserialize)]
pub struct Claim {
    pub run: RunId,
    /// When it lapses, should its process die.
    pub until: i64,
    pub footprint: Footprint,
}

impl Footprint {
    pub fn new(reads: BTreeSet<NoteRead>, written: &[Note]) -> Self {
        Self { reads, writes: written.iter().map(|note| (note.key.clone(), note.tags.clone())).collect() }
    }

    /// A step reads each note before it saves it.
    pub fn is_empty(&self) -> bool {
        self.reads.is_empty()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.changes_what_is_read_by(other) || other.changes_what_is_read_by(self)
    }

    fn changes_what_is_read_by(&self, reader: &Self) -> bool {
        self.writes.iter().any(|(written, tags)| {
            reader.reads.iter().any(|read| match read {
                NoteRead::Key { key, .. } => key == written,
                NoteRead::Search { filter, .. } => filter.matches(written, tags),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(key: &str) -> Footprint {
        Footprint::new([NoteRead::Key { key: key.to_owned(), version: 1 }].into(), &[])
    }

    fn writing(key: &str, tag: &str) -> Footprint {
        Footprint { writes: vec![(key.to_owned(), vec![tag.to_owned()])], ..reading(key) }
    }

    #[test]
    fn only_a_write_of_what_the_other_reads_is_an_overlap() {
        let filter = NoteFilter { tag: Some("todo".to_owned()), key_parts: Vec::new() };
        let searching = Footprint::new([NoteRead::Search { filter, matching_versions: 0 }].into(), &[]);
        for (one, other, overlaps) in [
            (reading("a"), reading("a"), false),
            (reading("a"), writing("a", "x"), true),
            (writing("a", "x"), writing("a", "x"), true),
            (writing("a", "x"), writing("b", "x"), false),
            (searching.clone(), writing("new", "todo"), true),
            (searching, writing("new", "done"), false),
        ] {
            assert_eq!((one.overlaps(&other), other.overlaps(&one)), (overlaps, overlaps), "{one:?} {other:?}");
        }
    }
}
