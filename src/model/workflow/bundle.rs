//! A folder as one run of bytes. So a skill is read, cached, shared and restored by all that does so for a file.

use serde::{Deserialize, Serialize};

use super::file::Kind;
use crate::model::limits;
use crate::model::output_file::OutputFile;

/// In the order of the paths. A link's content is its target. This is a stored format, in a store that replicas share.
#[derive(Default, Serialize, Deserialize)]
pub struct Bundle(pub Vec<(Kind, OutputFile)>);

impl Bundle {
    /// Takes the length of each file, which is known before any is read.
    pub fn has_room_for(lengths: impl ExactSizeIterator<Item = usize>) -> bool {
        lengths.len() <= limits::SKILL_FILES && lengths.fold(0, usize::saturating_add) <= limits::SKILL_BYTES
    }

    pub fn pack(mut self) -> Vec<u8> {
        self.0.sort_by(|(_, a), (_, b)| a.path.cmp(&b.path));
        serde_json::to_vec(&self).unwrap_or_default()
    }

    /// Other bytes are an empty one.
    pub fn unpack(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }
}
