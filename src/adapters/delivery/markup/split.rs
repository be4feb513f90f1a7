//! Cuts a message to a channel's size, between tokens.

use super::{Style, Token};

/// At most `most` parts, each about `size` wide and cut at a line end where it can be. No part is blank. A style that
/// a cut falls in is closed and opened again, which isn't counted. An ellipsis says that the rest was left out.
pub fn split(tokens: &[Token], size: usize, most: usize, width: impl Fn(&Token) -> usize) -> Vec<Vec<Token>> {
    let (mut parts, mut open, mut rest) = (Vec::new(), Vec::<&Style>::new(), tokens);
    let fitting = |tokens: &[Token], size: usize| {
        let mut used = 0;
        let fits = |token: &&Token| {
            used += width(token);
            used <= size
        };
        tokens.iter().take_while(fits).count().max(1)
    };
    while rest.iter().any(Token::is_visible) && parts.len() < most {
        let mut end = fitting(rest, size);
        let goes_on = rest[end..].iter().any(Token::is_visible);
        let is_cut_short = goes_on && parts.len() + 1 == most && rest[..end].iter().any(Token::is_visible);
        if is_cut_short {
            end = fitting(rest, size.saturating_sub(1));
        } else if goes_on {
            let line_end = rest[..end].iter().rposition(|token| token.character() == Some('\n'));
            end = line_end.filter(|at| *at > end / 2).map_or(end, |at| at + 1);
        }
        let mut part: Vec<Token> = open.iter().map(|style| Token::Open((*style).clone())).collect();
        for token in &rest[..end] {
            match token {
                Token::Open(style) => open.push(style),
                Token::Close(_) => drop(open.pop()),
                _ => {}
            }
            part.push(token.clone());
        }
        part.extend(open.iter().rev().map(|style| Token::Close((*style).clone())));
        part.extend(is_cut_short.then_some(Token::Literal('…')));
        if part.iter().any(Token::is_visible) {
            parts.push(part);
        }
        rest = &rest[end..];
    }
    parts
}
