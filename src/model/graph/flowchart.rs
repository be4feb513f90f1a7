//! Mermaid's flowchart syntax.
//!
//! Nodes are numbered, because an id such as `end` means something to Mermaid. Workflow text appears only inside quotes.

pub use super::shape::Shape;

/// A chart that is written one statement at a time.
pub struct Flowchart {
    text: String,
    depth: usize,
}

#[derive(Clone, Copy)]
pub enum Arrow {
    Plain,
    Thick,
    Dotted,
}

impl Flowchart {
    pub fn top_down() -> Self {
        Self { text: "flowchart TD\n".to_owned(), depth: 1 }
    }

    /// Draws a box around the nodes that `fill` adds.
    pub fn group(&mut self, number: usize, label: &str, fill: impl FnOnce(&mut Self)) {
        // The space keeps an empty label valid.
        self.statement(format!(r#"subgraph g{number}["{} "]"#, escaped(label)));
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        self.statement("end".to_owned());
    }

    pub fn node(&mut self, number: usize, shape: Shape, lines: &[String], class: Option<&str>) {
        let (open, close) = brackets(shape);
        let lines: Vec<String> = lines.iter().map(|line| escaped(line)).collect();
        let class = class.map(|class| format!(":::{class}")).unwrap_or_default();
        self.statement(format!(r#"n{number}{open}"{}"{close}{class}"#, lines.join("<br>")));
    }

    /// An empty label is left out.
    pub fn edge(&mut self, from: usize, arrow: Arrow, label: &str, to: usize) {
        let arrow = match arrow {
            Arrow::Plain => "-->",
            Arrow::Thick => "==>",
            Arrow::Dotted => "-.->",
        };
        let label = if label.is_empty() { String::new() } else { format!(r#"|"{}"|"#, escaped(label)) };
        self.statement(format!("n{from} {arrow}{label} n{to}"));
    }

    pub fn style_node(&mut self, number: usize, style: &str) {
        self.statement(format!("style n{number} {style}"));
    }

    /// Edges are numbered in the order in which they were added.
    pub fn style_edge(&mut self, number: usize, style: &str) {
        self.statement(format!("linkStyle {number} {style}"));
    }

    pub fn style_class(&mut self, class: &str, style: &str) {
        self.statement(format!("classDef {class} {style}"));
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn statement(&mut self, statement: String) {
        self.text.extend([&"  ".repeat(self.depth), &statement, "\n"]);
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
        Shape::Check => ("[/", "/]"),
        Shape::Data => ("[(", ")]"),
        Shape::Notification => (">", "]"),
    }
}

/// Mermaid reads HTML, Markdown, icons, maths and its own directives inside quotes, so punctuation goes by number.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for (at, c) in text.char_indices() {
        let before = &text[..at];
        let plain = match c {
            // At the start of a word, a hyphen could begin a list, and an underscore emphasis.
            '-' | '_' => before.ends_with(char::is_alphanumeric),
            // `direction TB` is a statement wherever it stands in a line.
            ' ' => !before.ends_with("direction"),
            _ => c.is_alphanumeric() || matches!(c, ',' | '·' | '…' | '−'),
        };
        if plain { out.push(c) } else { out += &format!("#{};", u32::from(c)) }
    }
    out
}
