//! Templates: parsed here, for references and diagnostics, and lowered to minijinja to run.

mod parse;
mod print;
mod render;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use self::render::{Gap, Piece, RenderError, Renderer, Sources};
use super::fault::SyntaxError;
use super::path::Path;

#[derive(Clone, Debug)]
pub struct Template(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    source: String,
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
}

#[derive(Debug)]
enum TagKind {
    Value(Path),
    Index,
    Note(Template),
    Playbook(String),
    If(Path),
    Unless(Path),
    Eq(Path, String),
    Neq(Path, String),
    Each(Path),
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

impl Reference<'_> {
    /// Whether the path is only tested, or stands behind a test.
    pub fn is_guarded(&self) -> bool {
        self.tested || !self.guards.is_empty()
    }
}

impl Template {
    /// Always gives a template: what doesn't parse stays text, and is reported.
    pub fn parse(source: &str) -> (Self, Vec<SyntaxError>) {
        parse::parse(source)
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

    pub fn references(&self) -> Vec<Reference<'_>> {
        let mut found = Vec::new();
        self.collect(&self.0.parts, &[], false, &mut found);
        found
    }

    fn collect<'a>(&'a self, parts: &[Part], guards: &[&'a Path], in_each: bool, found: &mut Vec<Reference<'a>>) {
        for part in parts {
            let (Part::Print(tag) | Part::Block { tag, .. }) = part else { continue };
            let Tag { kind, span } = &self.0.tags[*tag];
            let paths = match kind {
                TagKind::Index | TagKind::Playbook(_) => Vec::new(),
                TagKind::Note(key) => key.references().into_iter().map(|reference| reference.path).collect(),
                TagKind::Value(path) | TagKind::If(path) | TagKind::Unless(path) | TagKind::Each(path) => {
                    path.with_indexes()
                }
                TagKind::Eq(path, _) | TagKind::Neq(path, _) => path.with_indexes(),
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
