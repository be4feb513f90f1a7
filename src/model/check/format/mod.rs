//! Diagnostics for a terminal, for GitHub Actions and for code scanning.

mod github;
mod sarif;
mod text;

pub use self::github::github;
pub use self::sarif::sarif;
pub use self::text::text;

/// One character for another, so that columns stay true: nothing that moves the cursor or reorders the line.
fn printable(c: char) -> char {
    match c {
        '\t' | '\n' | '\r' => ' ',
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}
