//! Templates: parsed here, for references and diagnostics, and lowered to minijinja to run.

mod lower;
mod parse;
mod print;
mod render;
mod spaced;
#[cfg(test)]
mod tests;
mod token;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use self::print::UNDEFINED;
pub use self::render::{Gap, Piece, RenderError, Renderer, Sources};
pub use self::spaced::Meant;
use super::fault::SyntaxError;
use super::path::Path;

#[derive(Clone, Debug)]
pub struct Template(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    source: String,
    /// The playbook whose body this is. There, a tag whose name the workflow doesn't define stays as written.
    playbook: Option<String>,
    parts: Vec<Part>,
    tags: Vec<Tag>,
    /// Lowered at the first rendering, so that `check` and a restart don't pay for it.
    program: OnceLock<Result<Box<minijinja::Environment<'static>>, String>>,
}

/// The shape of a template. Numbers are positions in [`Parsed::tags`].
#[derive(Debug)]
enum Part {
    Text(Range<usize>),
    Print(usize),
    Block { tag: usize, body: Vec<Part>, otherwise: Vec<Part> },
}

#[derive(Debug)]
struct Tag {
    kind: TagKind,
    span: Range<usize>,
    /// The end of the tag, or of the whole block that it opens.
    end: usize,
}

#[derive(Debug)]
enum TagKind {
    Value(Path),
    Index,
    Note(Template),
    Playbook(String),
    Skill(SkillTag),
    If(Path),
    Unless(Path),
    Eq(Path, String),
    Neq(Path, String),
    Each(Path),
}

#[derive(Clone, Debug, PartialEq)]
pub struct SkillTag {
    /// `name`, or `import/name`.
    pub name: String,
    /// A file of the skill. It is empty for the skill as a whole.
    pub path: String,
}

impl TagKind {
    /// The path that it prints, tests or loops over.
    fn path(&self) -> Option<&Path> {
        match self {
            Self::Value(path) | Self::If(path) | Self::Unless(path) | Self::Each(path) => Some(path),
            Self::Eq(path, _) | Self::Neq(path, _) => Some(path),
            Self::Index | Self::Note(_) | Self::Playbook(_) | Self::Skill(_) => None,
        }
    }
}

/// A fault in the tags of a block.
#[derive(Debug)]
pub struct BrokenBlock {
    pub error: SyntaxError,
    /// What the block tests or loops over, where that is known.
    pub path: Option<Path>,
}

/// A tag of a playbook that stays as written, with all of its block.
pub struct ForeignTag<'a> {
    pub path: &'a Path,
    pub span: Range<usize>,
    pub is_block: bool,
}

/// A path that a template reads.
#[derive(Debug)]
pub struct Reference<'a> {
    pub path: &'a Path,
    pub span: Range<usize>,
    /// The path is only tested, so its absence prints nothing wrong.
    pub tested: bool,
    /// The paths of the `#if`, `#unless`, `#eq` and `#neq` blocks around it.
    pub guards: Vec<&'a Path>,
    /// Inside `#each`, a bare name may be a field of the item.
    pub in_each: bool,
    /// `{{list[{i}]}}`, which is plain text where there is no such list.
    pub optional: bool,
}

/// Whether a text that is no template looks as if it were meant to be one.
pub fn has_tag(text: &str) -> bool {
    // `${{ github.sha }}` is another tool's.
    text.split_once("{{")
        .filter(|(before, rest)| !(before.ends_with('$') && rest.starts_with(' ')))
        .and_then(|(_, rest)| rest.split_once("}}"))
        .is_some_and(|(tag, _)| tag.contains(char::is_alphabetic))
}

impl Reference<'_> {
    /// Whether the path is only tested, or stands behind a test.
    pub fn is_guarded(&self) -> bool {
        self.tested || !self.guards.is_empty()
    }
}

/// A text of an import as it is written outside: with the import's prefix in each tag that names a playbook or a skill.
pub fn with_prefix(prefix: &str, source: &str) -> String {
    let qualify = |text: String, opening: &str| {
        let join = |done: String, part: String| match done.ends_with('\\') {
            true => format!("{done}{opening}{part}"),
            false => format!("{done}{opening}@{prefix}{}", super::names::playbook(&part)),
        };
        text.split(opening).map(str::to_owned).reduce(join).unwrap_or_default()
    };
    ["{{playbook:", "{{skill:"].into_iter().fold(source.to_owned(), qualify)
}

impl Template {
    /// Always gives a template: what doesn't parse stays text, and is reported.
    pub fn parse(source: &str) -> (Self, Vec<SyntaxError>) {
        Self::parse_in("", source)
    }

    /// The same for a text of an import, whose playbooks and skills have this prefix.
    pub fn parse_in(prefix: &str, source: &str) -> (Self, Vec<SyntaxError>) {
        let (template, broken) = parse::parse(source, prefix, None);
        (template, broken.into_iter().map(|block| block.error).collect())
    }

    /// A playbook's body, in which every tag of a broken block stays text.
    pub fn of_playbook(prefix: &str, name: &str, source: &str) -> (Self, Vec<BrokenBlock>) {
        parse::parse(source, prefix, Some(name))
    }

    /// A text in which braces mean nothing.
    pub fn plain(source: &str) -> Self {
        Self::new(source, None, vec![Part::Text(0..source.len())], Vec::new())
    }

    fn new(source: &str, playbook: Option<&str>, parts: Vec<Part>, tags: Vec<Tag>) -> Self {
        let playbook = playbook.map(str::to_owned);
        Self(Arc::new(Parsed { source: source.to_owned(), playbook, parts, tags, program: OnceLock::new() }))
    }

    pub fn is_playbook(&self) -> bool {
        self.0.playbook.is_some()
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The path, where the whole template is one reference.
    pub fn sole_reference(&self) -> Option<&Path> {
        match (self.0.parts.as_slice(), self.0.tags.as_slice()) {
            ([Part::Print(_)], [Tag { kind: TagKind::Value(path), .. }]) => Some(path),
            _ => None,
        }
    }

    pub fn playbooks(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.0.tags.iter().filter_map(|tag| match &tag.kind {
            TagKind::Playbook(name) => Some((name.as_str(), tag.span.clone())),
            _ => None,
        })
    }

    pub fn skills(&self) -> impl Iterator<Item = (&SkillTag, Range<usize>)> + Clone {
        self.0.tags.iter().filter_map(|tag| match &tag.kind {
            TagKind::Skill(skill) => Some((skill, tag.span.clone())),
            _ => None,
        })
    }

    /// The tag, where that is the whole template.
    pub fn sole_skill(&self) -> Option<&SkillTag> {
        self.skills().next().filter(|(_, span)| span.len() == self.source().len()).map(|(skill, _)| skill)
    }

    /// The tags whose names are not defined, in order. Inside `#each` any name may be a field of the item.
    pub fn foreign_tags(&self, is_defined: impl Fn(&Path) -> bool) -> Vec<ForeignTag<'_>> {
        let mut found = Vec::new();
        let mut pending: Vec<&Part> = self.0.parts.iter().rev().collect();
        while let Some(part) = pending.pop() {
            let (Part::Print(tag) | Part::Block { tag, .. }) = part else { continue };
            let Tag { kind, span, .. } = &self.0.tags[*tag];
            if let Some(path) = kind.path().filter(|path| !is_defined(path)) {
                found.push(ForeignTag { path, span: span.clone(), is_block: matches!(part, Part::Block { .. }) });
            } else if let Part::Block { body, otherwise, .. } = part {
                pending.extend(otherwise.iter().rev());
                if !matches!(kind, TagKind::Each(_)) {
                    pending.extend(body.iter().rev());
                }
            }
        }
        found
    }

    pub fn references(&self) -> Vec<Reference<'_>> {
        let mut found = Vec::new();
        self.collect(&self.0.parts, &[], false, &mut found);
        found
    }

    fn collect<'a>(&'a self, parts: &[Part], guards: &[&'a Path], in_each: bool, found: &mut Vec<Reference<'a>>) {
        for part in parts {
            let (Part::Print(tag) | Part::Block { tag, .. }) = part else { continue };
            let Tag { kind, span, .. } = &self.0.tags[*tag];
            let paths = match kind {
                TagKind::Note(key) => key.references().into_iter().map(|reference| reference.path).collect(),
                _ => kind.path().map(Path::with_indexes).unwrap_or_default(),
            };
            let optional = matches!(kind, TagKind::Value(path) if path.before_braced_index().is_some());
            let tested = matches!(part, Part::Block { .. });
            let of_item = |path: &Path| in_each && path.root == "this";
            found.extend(paths.iter().filter(|path| !of_item(path)).map(|path| Reference {
                path,
                span: span.clone(),
                tested,
                guards: guards.to_vec(),
                in_each,
                optional,
            }));
            if let Part::Block { body, otherwise, .. } = part {
                let each = matches!(kind, TagKind::Each(_));
                let guards = [guards, &paths[..paths.len().min(1)]].concat();
                self.collect(body, &guards, in_each || each, found);
                self.collect(otherwise, &guards, in_each, found);
            }
        }
    }
}
