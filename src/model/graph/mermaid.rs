//! The picture as a Mermaid flowchart. Nodes are numbered, so that workflow text appears only inside quotes.

use std::fmt::{self, Display, Formatter, Write};

use super::Picture;
use super::layout::Ranking;
use super::parts::{Change, PATH_COLOUR, Role};
use super::shape::Shape;

pub struct Mermaid<'a>(pub &'a Picture);

impl Display for Mermaid<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let picture = self.0;
        writeln!(f, "flowchart TD")?;
        for (group, members) in picture.by_group() {
            if let Some(group) = group {
                writeln!(f, r#"  subgraph g{group}["{} "]"#, Escaped(&picture.groups[group].label))?;
            }
            let indent = if group.is_some() { "    " } else { "  " };
            for index in members {
                let node = &picture.nodes[index];
                let (open, close) = brackets(node.shape);
                let lines: Vec<String> = node.lines().iter().map(|line| Escaped(line).to_string()).collect();
                writeln!(f, r#"{indent}n{index}{open}"{}"{close}"#, lines.join("<br>"))?;
            }
            if group.is_some() {
                writeln!(f, "  end")?;
            }
        }

        let ranking = Ranking::of(picture);
        for edge in &picture.edges {
            let arrow = if ranking.leads_back(edge) || edge.role == Role::Idle { "-.->" } else { "-->" };
            write!(f, "  n{} {arrow}", edge.from)?;
            if !edge.label.is_empty() {
                write!(f, r#"|"{}"|"#, Escaped(&edge.label))?;
            }
            writeln!(f, " n{}", edge.to)?;
        }

        for (index, node) in picture.nodes.iter().enumerate() {
            if let Some(style) = style(node.change, node.visits > 0) {
                writeln!(f, "  style n{index} {style}")?;
            }
        }
        for (index, edge) in picture.edges.iter().enumerate() {
            if let Some(style) = style(edge.change, edge.taken) {
                writeln!(f, "  linkStyle {index} {style}")?;
            }
        }
        Ok(())
    }
}

fn brackets(shape: Shape) -> (&'static str, &'static str) {
    match shape {
        Shape::Start | Shape::End => ("([", "])"),
        Shape::Directive => ("(", ")"),
        Shape::Teleport => ("[\\", "/]"),
        Shape::Condition => ("{{", "}}"),
        Shape::Expression | Shape::Broken => ("[", "]"),
        Shape::Subgraph => ("[[", "]]"),
        Shape::Lock => ("[/", "\\]"),
        Shape::Data => ("[(", ")]"),
        Shape::Notification => (">", "]"),
    }
}

fn style(change: Option<Change>, on_path: bool) -> Option<String> {
    let colour = change.map(Change::colour).or(on_path.then_some(PATH_COLOUR))?;
    let dashes = match change {
        Some(Change::Removed) => ",stroke-dasharray:2 4",
        Some(Change::Changed) => ",stroke-dasharray:10 4",
        Some(Change::Added) | None => "",
    };
    Some(format!("stroke:{colour},stroke-width:3px{dashes}"))
}

/// Mermaid reads HTML, Markdown, icons, maths and its own directives inside quotes, so punctuation goes by number.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.char_indices().try_for_each(|(at, c)| {
            let before = &self.0[..at];
            let plain = match c {
                // At the start of a word, a hyphen could begin a list, and an underscore emphasis.
                '-' | '_' => before.ends_with(char::is_alphanumeric),
                // `direction TB` is a statement wherever it stands in a line.
                ' ' => !before.ends_with("direction"),
                _ => c.is_alphanumeric() || matches!(c, ',' | '·' | '…' | '−'),
            };
            if plain { f.write_char(c) } else { write!(f, "#{};", u32::from(c)) }
        })
    }
}
