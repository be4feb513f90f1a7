//! The requests about a position: completion, hover, definition, references and renaming.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use gen_lsp_types as lsp;
use serde::de::IgnoredAny;
use similar::{DiffTag, TextDiff};

use super::workspace::{Project, is_readable};
use crate::model::check::Locator;
use crate::model::edit;
use crate::model::error::{Error, Result};
use crate::model::symbols::complete::{self, Offer, OfferKind};
use crate::model::symbols::{self, Index, Mention, Usage};
use crate::model::words;
use crate::model::workflow::file::{Content, Role};
use crate::model::workflow::{Catalog, File, InMemory};

const DOCUMENTATION_CHARS: usize = 300;

pub struct Cursor<'a> {
    pub project: &'a Project,
    pub catalog: &'a Catalog,
    pub file: &'a Arc<File>,
    pub offset: usize,
}

impl<'a> Cursor<'a> {
    fn range(&self, span: &Range<usize>) -> lsp::Range {
        self.project.lines(self.file).range(span)
    }

    fn locations(&self, mentions: &[Mention<'_>]) -> Vec<lsp::Location> {
        let mut locations = Vec::new();
        for of_file in mentions.chunk_by(|a, b| a.file.path == b.file.path) {
            let file = of_file[0].file;
            let Some(uri) = self.project.uri(&file.text_path()) else { continue };
            let (locator, lines) = (Locator::new(file), self.project.lines(file));
            let ranges = of_file.iter().map(|mention| lines.range(&mention.locate(&locator)));
            locations.extend(ranges.map(|range| lsp::Location { uri: uri.clone(), range }));
        }
        locations.sort_by(|a, b| (&a.uri, a.range).cmp(&(&b.uri, b.range)));
        locations.dedup();
        locations
    }

    /// The node or variable here. In a shared playbook, that of a workflow that defines it.
    fn renamable(&self) -> Result<(Mention<'a>, Range<usize>)> {
        let index = Index::new(self.catalog);
        let mut here = index.at(self.file, self.offset);
        here.retain(|(mention, _)| mention.symbol.in_workflow().is_some());
        here.sort_by_cached_key(|(mention, _)| index.definitions(mention).is_empty());
        here.into_iter().next().ok_or_else(|| {
            if is_readable(self.file) {
                Error::invalid("there is no node or variable here to rename")
            } else {
                Error::refused("the file doesn't parse").hint("fix its errors first")
            }
        })
    }

    /// A version of the file that parses: the latest that did, or for a new file the text without the cursor's line.
    fn readable(&self) -> Arc<File> {
        let path = &self.file.path;
        self.project.readable(path).cloned().unwrap_or_else(|| {
            let (before, after) = self.file.text.split_at(self.offset);
            let text = [before.trim_end_matches(|c| c != '\n'), after.trim_start_matches(|c| c != '\n')].concat();
            Arc::new(File::read(path, Role::of(path).unwrap_or(self.file.role), Content::Bytes(text.as_bytes())))
        })
    }
}

pub fn completion(cursor: &Cursor<'_>, _: IgnoredAny) -> Result<Vec<lsp::CompletionItem>> {
    let readable = cursor.readable();
    let inventory = cursor.catalog.with([(readable.path.as_str(), Some(readable.clone()))].into());
    let catalog = inventory.load(inventory.items(), &InMemory)?;
    let completion = complete::at(&catalog, &readable, &cursor.file.text, cursor.offset);
    let range = cursor.range(&completion.span);
    let item = |Offer { text, kind, detail, about }| lsp::CompletionItem {
        label: text.trim_matches(['{', '}']).to_owned(),
        kind: Some(match kind {
            OfferKind::Node => lsp::CompletionItemKind::Reference,
            OfferKind::Variable => lsp::CompletionItemKind::Variable,
            OfferKind::Playbook => lsp::CompletionItemKind::File,
            OfferKind::Workflow => lsp::CompletionItemKind::Module,
        }),
        detail: Some(detail).filter(|it| !it.is_empty()),
        documentation: (!about.is_empty()).then(|| words::clip(&about, DOCUMENTATION_CHARS).into()),
        text_edit: Some(lsp::TextEdit { range, new_text: text }.into()),
        ..lsp::CompletionItem::default()
    };
    Ok(completion.offers.into_iter().map(item).collect())
}

pub fn hover(cursor: &Cursor<'_>, _: IgnoredAny) -> Result<Option<lsp::Hover>> {
    let here = Index::new(cursor.catalog).at(cursor.file, cursor.offset);
    Ok(here.iter().find_map(|(mention, span)| {
        // As plain text, so that what a file says can't become a link or an image.
        let value = symbols::describe(cursor.catalog, &mention.symbol)?;
        let contents = lsp::MarkupContent { kind: lsp::MarkupKind::PlainText, value }.into();
        Some(lsp::Hover { contents, range: Some(cursor.range(span)) })
    }))
}

pub fn definition(cursor: &Cursor<'_>, _: IgnoredAny) -> Result<Vec<lsp::Location>> {
    let index = Index::new(cursor.catalog);
    let here = index.at(cursor.file, cursor.offset);
    Ok(cursor.locations(&here.iter().flat_map(|(mention, _)| index.definitions(mention)).collect::<Vec<_>>()))
}

pub fn references(cursor: &Cursor<'_>, params: lsp::ReferenceParams) -> Result<Vec<lsp::Location>> {
    let index = Index::new(cursor.catalog);
    let symbols: Vec<_> = index.at(cursor.file, cursor.offset).into_iter().map(|(it, _)| it.symbol).collect();
    let mut mentions = index.mentions(&symbols);
    mentions.retain(|mention| params.context.include_declaration || mention.usage != Usage::Declares);
    Ok(cursor.locations(&mentions))
}

pub fn prepare_rename(cursor: &Cursor<'_>, _: IgnoredAny) -> Result<lsp::PrepareRenamePlaceholder> {
    let (mention, span) = cursor.renamable()?;
    let placeholder = mention.symbol.in_workflow().map(|(_, name)| name.to_owned()).unwrap_or_default();
    Ok(lsp::PrepareRenamePlaceholder { range: cursor.range(&span), placeholder })
}

pub fn rename(cursor: &Cursor<'_>, params: lsp::RenameParams) -> Result<lsp::WorkspaceEdit> {
    let renamed = edit::rename::rename(cursor.catalog, &cursor.renamable()?.0.symbol, &params.new_name)?;
    let edits = |after: &Arc<File>| {
        let before = cursor.catalog.file(&after.path)?;
        let lines = cursor.project.lines(before);
        let edit = |(span, new_text)| lsp::TextEdit { range: lines.range(&span), new_text };
        Some((cursor.project.uri(&after.path)?, differences(&before.text, &after.text).into_iter().map(edit).collect()))
    };
    let changes: HashMap<_, _> = renamed.files().filter_map(edits).collect();
    Ok(lsp::WorkspaceEdit { changes: Some(changes), ..lsp::WorkspaceEdit::default() })
}

/// The bytes of the old text to replace, line by line, so that the editor keeps its cursor and its line ends.
fn differences(old: &str, new: &str) -> Vec<(Range<usize>, String)> {
    let [old_lines, new_lines] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let runs: Vec<(Range<usize>, Range<usize>)> = if old_lines.len() == new_lines.len() {
        (0..old_lines.len()).filter(|at| old_lines[*at] != new_lines[*at]).map(|at| (at..at + 1, at..at + 1)).collect()
    } else {
        let diff = TextDiff::configure().diff_slices(&old_lines, &new_lines);
        diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal).map(|op| (op.old_range(), op.new_range())).collect()
    };
    let edit = |(from, to): (Range<usize>, Range<usize>)| {
        let start: usize = old_lines[..from.start].iter().map(|line| line.len()).sum();
        let (before, after) = (old_lines[from].concat(), new_lines[to].concat());
        let width = |(a, b): (char, char)| (a == b).then_some(a.len_utf8());
        let head: usize = before.chars().zip(after.chars()).map_while(width).sum();
        let tail: usize = before[head..].chars().rev().zip(after[head..].chars().rev()).map_while(width).sum();
        (start + head..start + before.len() - tail, after[head..after.len() - tail].to_owned())
    };
    runs.into_iter().map(edit).collect()
}
