//! Telegram pings an `@name` even in plain text, so one in a value is broken by a character without width.

use super::Token;

const WORD_JOINER: char = '\u{2060}';

/// Code and e-mail addresses ping nobody, and are left fit to be copied.
pub fn disarm(tokens: Vec<Token>) -> Vec<Token> {
    let mut out = Vec::with_capacity(tokens.len());
    let (mut code_depth, mut after_word) = (0_usize, false);
    for mut token in tokens {
        match &mut token {
            Token::Open(style) if style.is_code => code_depth += 1,
            Token::Close(style) if style.is_code => code_depth = code_depth.saturating_sub(1),
            Token::Link { label, .. } => *label = disarm(std::mem::take(label)),
            _ => {}
        }
        let pings = token == Token::Literal('@') && code_depth == 0 && !after_word;
        after_word = token.character().is_some_and(|c| c.is_ascii_alphanumeric());
        out.push(token);
        if pings {
            out.push(Token::Literal(WORD_JOINER));
        }
    }
    out
}
