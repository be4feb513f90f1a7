//! A message's text, and who wrote each byte of it.

use std::ops::Range;

use super::Token;
use crate::model::words;
use crate::model::workflow::template::Piece;

/// Stands in the mask for each byte of a value. No markup gives it a meaning.
pub const VALUE: char = '\u{1a}';

/// More than any channel shows, so that the work doesn't grow with what an agent sends.
const MOST_VALUE_CHARS: usize = 100_000;

pub struct Source {
    pub text: String,
    /// The text with its values blotted out, byte for byte. Markup is looked for here, so no value can be any.
    pub mask: String,
}

impl Source {
    pub fn new(pieces: &[Piece]) -> Self {
        let (mut text, mut mask, mut room) = (String::new(), String::new(), MOST_VALUE_CHARS);
        for piece in pieces {
            if piece.authored {
                text.push_str(&piece.text);
                mask.push_str(&piece.text);
            } else {
                let value = words::clip(&piece.text, room);
                room = room.saturating_sub(value.chars().count());
                text.push_str(&value);
                mask.extend(std::iter::repeat_n(VALUE, value.len()));
            }
        }
        Self { text, mask }
    }

    /// The characters in a range, with no markup read in them.
    pub fn characters(&self, range: Range<usize>) -> impl Iterator<Item = Token> {
        self.text[range.clone()].char_indices().map(move |(offset, c)| {
            if self.mask[range.start + offset..].starts_with(VALUE) { Token::Literal(c) } else { Token::Authored(c) }
        })
    }

    /// The character at a position, and its length in bytes.
    pub fn character(&self, at: usize) -> Option<(Token, usize)> {
        let token = self.characters(at..self.text.len()).next()?;
        let length = token.character()?.len_utf8();
        Some((token, length))
    }
}

/// A range within the text that starts at `by`, as a range within the whole.
pub fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}
