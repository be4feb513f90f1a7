//! One tag. Braces that are no tag stay text, so Go and GitHub Actions syntax passes through.

use super::parse::parse;
use super::{SkillTag, TagKind};
use crate::model::workflow::names;
use crate::model::workflow::path::{Hyphen, Path, name_length};

const BLOCKS: [&str; 5] = ["if", "unless", "eq", "neq", "each"];

pub enum Token {
    Print(TagKind),
    Open(&'static str, TagKind),
    Else,
    Close(&'static str),
    /// The start of a block, with the path that follows it if there is one.
    Malformed(&'static str, Option<Path>),
}

/// The tag at the start of `text`, which follows `{{`, and what comes after the tag.
pub fn token(text: &str, in_each: bool) -> Option<(Token, &str)> {
    let block = |sigil: char| {
        let text = text.strip_prefix(sigil)?;
        let (word, rest) = text.split_at(name_length(text, Hyphen::InName));
        Some((BLOCKS.into_iter().find(|name| *name == word)?, rest))
    };
    if let Some((name, rest)) = block('#') {
        // `{{#if}}` without a path stays text: the author is writing about templates.
        let malformed = || {
            let path = Path::prefix(rest.trim_start(), Hyphen::InName).map(|(path, _)| path);
            (Token::Malformed(name, path), rest)
        };
        return rest.starts_with(char::is_whitespace).then(|| opening(name, rest).unwrap_or_else(malformed));
    }
    let (token, rest) = if let Some((name, rest)) = block('/') {
        (Token::Close(name), rest)
    } else if let Some(rest) = text.strip_prefix("else").filter(|rest| rest.starts_with("}}")) {
        (Token::Else, rest)
    } else if in_each && let Some(rest) = text.strip_prefix("@index") {
        (Token::Print(TagKind::Index), rest)
    } else if let Some(text) = text.strip_prefix("note:") {
        let (key, rest) = note_key(text)?;
        (Token::Print(TagKind::Note(parse(key, "", None).0)), rest)
    } else if let Some(text) = text.strip_prefix("playbook:") {
        let (name, rest) = text.split_at(text.find(|c: char| c.is_whitespace() || "{}<>".contains(c))?);
        (Token::Print(TagKind::Playbook(Some(name).filter(|name| !name.is_empty())?.to_owned())), rest)
    } else if let Some(text) = text.strip_prefix("skill:") {
        let (reference, rest) = text.split_at(text.find(|c: char| c.is_control() || "{}<>".contains(c))?);
        (Token::Print(TagKind::Skill(skill_tag(reference)?)), rest)
    } else {
        let (path, rest) = Path::prefix(text, Hyphen::InName)?;
        (Token::Print(TagKind::Value(path)), rest)
    };
    Some((token, rest.strip_prefix("}}")?))
}

impl Token {
    /// Makes the name of a playbook or a skill that of an import's.
    pub fn qualify(&mut self, prefix: &str) {
        match self {
            _ if prefix.is_empty() => {}
            Self::Print(TagKind::Playbook(name)) => *name = format!("@{prefix}{}", names::playbook(name)),
            Self::Print(TagKind::Skill(skill)) => skill.name.insert_str(0, prefix),
            _ => {}
        }
    }
}

/// `name` or `@import/name`, and then perhaps a path.
fn skill_tag(reference: &str) -> Option<SkillTag> {
    let mut parts = names::playbook(reference).split('/');
    let name = parts.by_ref().take(if reference.starts_with('@') { 2 } else { 1 }).collect::<Vec<_>>().join("/");
    let path = parts.filter(|part| !["", "."].contains(part)).collect::<Vec<_>>().join("/");
    (!name.is_empty() && !name.contains(char::is_whitespace)).then_some(SkillTag { name, path })
}

fn opening<'a>(name: &'static str, text: &'a str) -> Option<(Token, &'a str)> {
    let (path, rest) = Path::prefix(text.trim_start(), Hyphen::InName)?;
    let rest = rest.trim_start();
    let (kind, rest) = match name {
        "if" => (TagKind::If(path), rest),
        "unless" => (TagKind::Unless(path), rest),
        "each" => (TagKind::Each(path), rest),
        _ => {
            let quote = rest.chars().next().filter(|c| matches!(c, '\'' | '"'))?;
            let (literal, rest) = rest[1..].split_once(quote)?;
            let kind = if name == "eq" { TagKind::Eq } else { TagKind::Neq };
            (kind(path, literal.to_owned()), rest.trim_start())
        }
    };
    Some((Token::Open(name, kind), rest.strip_prefix("}}")?))
}

/// A note's key, which is name characters and references, and what follows it.
fn note_key(text: &str) -> Option<(&str, &str)> {
    let mut rest = text;
    loop {
        rest = &rest[name_length(rest, Hyphen::InName)..];
        match rest.strip_prefix("{{") {
            Some(inner) => rest = Path::prefix(inner, Hyphen::InName)?.1.strip_prefix("}}")?,
            None => return (rest.len() < text.len()).then(|| text.split_at(text.len() - rest.len())),
        }
    }
}
