//! How a run's states are stored: each event holds what it changed, and now and then one holds the whole.

use serde::{Deserialize, Serialize};

use crate::model::engine::{FrameChange, State};

/// What reading one more change costs, as if in bytes.
const CHANGE_OVERHEAD: usize = 512;
/// A small state is written whole no more often than this many bytes of changes.
const LEAST_BYTES_BETWEEN_WHOLES: usize = 8 * 1024;

/// What one event did to the run's place and variables. This is a stored format.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StateChange {
    /// The changes of the events from that one to this one give the state.
    pub whole_at: i64,
    pub frames: Vec<FrameChange>,
}

/// The changes that give a run's newest state. This is a stored format.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StateLog {
    /// The event that holds the first of them, which is a whole.
    pub whole_at: i64,
    bytes: usize,
}

impl StateLog {
    /// What the event `seq` has to store, if anything. `has_moved` says that it entered a node.
    ///
    /// A new whole is written only when over half of the log is out of date. So on average a step writes a bounded multiple
    /// of what it changed, and loading reads a bounded multiple of what the run has.
    pub fn append(&mut self, seq: i64, before: &State, after: &mut State, has_moved: bool) -> Option<StateChange> {
        let mut frames = after.changes_since(before);
        if !has_moved && !frames.iter().any(FrameChange::changes_variables) {
            return None;
        }
        self.bytes += CHANGE_OVERHEAD + frames.iter().map(FrameChange::bytes).sum::<usize>();
        if self.bytes > 2 * after.bytes() + LEAST_BYTES_BETWEEN_WHOLES {
            frames = after.changes_since(&State::default());
        }
        if frames.iter().all(|frame| frame.is_new) {
            *self = Self { whole_at: seq, bytes: after.bytes() };
        }
        after.compact();
        Some(StateChange { whole_at: self.whole_at, frames })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::engine::Frame;
    use crate::model::workflow::value::Variable;

    fn whole(state: &State) -> Value {
        json!(state.changes_since(&State::default()))
    }

    #[test]
    fn every_state_comes_back_and_neither_writing_nor_reading_grows_with_the_run() {
        for seed in 0..8 {
            let mut random = fastrand::Rng::with_seed(seed);
            let frame = || Frame::at("w", "n");
            let (mut state, mut log, mut stored) = (State::default(), StateLog::default(), Vec::new());
            let mut bytes_set = 0;
            for seq in 0..200 {
                let before = state.clone();
                if state.frames.len() > 1 && random.u8(..8) == 0 {
                    state.frames.pop();
                }
                if state.frames.is_empty() || random.u8(..10) == 0 {
                    state.frames.push(frame());
                }
                let (top, value) = (state.frames.last_mut().unwrap(), "x".repeat(random.usize(..2_000)));
                bytes_set += value.len() + CHANGE_OVERHEAD;
                top.variables.set(&format!("v{}", random.u8(..50)), Variable::data(value.into()));
                top.node = format!("n{seq}");
                let change = log.append(seq, &before, &mut state, true).unwrap();
                stored.push(json!(change).to_string());

                let needed = &stored[change.whole_at as usize..];
                let mut restored = State::default();
                needed.iter().for_each(|it| restored.apply(serde_json::from_str::<StateChange>(it).unwrap().frames));
                assert_eq!((whole(&restored), restored.bytes()), (whole(&state), state.bytes()), "seed {seed}");
                assert!(needed.concat().len() < 3 * (state.bytes() + LEAST_BYTES_BETWEEN_WHOLES), "seed {seed}");
            }
            assert!(stored.concat().len() < 3 * bytes_set, "seed {seed}");
        }
    }
}
