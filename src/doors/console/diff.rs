//! A change by node, field and word, in the shape that the template walks.

use serde_json::{Value, json};

use crate::model::change::Change;
use crate::model::change::detail::{Edit, FieldChange, PartChange};
use crate::model::change::prose::{Line, Mark};

/// Unchanged lines that stay in view on each side of a changed one.
const CONTEXT_LINES: usize = 2;

pub fn describe(change: &Change) -> Value {
    json!({
        "id": change.id,
        "status": change.status,
        "renamedFrom": change.renamed_from,
        "bump": change.bump,
        "from": change.from,
        "to": change.to,
        "reasons": change.reasons,
        "closes": change.closes.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "reaches": change.reaches,
        "fields": fields(&change.detail.fields),
        "nodes": parts(&change.detail.nodes),
        "variables": parts(&change.detail.variables),
    })
}

fn parts(parts: &[PartChange]) -> Value {
    let part = |it: &PartChange| {
        let PartChange { id, kind, status, renamed_from, .. } = it;
        json!({"id": id, "kind": kind, "status": status, "renamedFrom": renamed_from, "fields": fields(&it.fields)})
    };
    parts.iter().map(part).collect()
}

fn fields(fields: &[FieldChange]) -> Value {
    let field = |FieldChange { name, edit }: &FieldChange| match edit {
        Edit::Text(lines) => json!({"name": name, "stretches": stretches(lines, CONTEXT_LINES)}),
        Edit::Code(lines) => json!({"name": name, "isCode": true, "stretches": stretches(lines, lines.len())}),
        Edit::Route { from, to } => json!({"name": name, "route": {"from": from, "to": to}}),
        Edit::Schema(why) => json!({"name": name, "reasons": why}),
    };
    fields.iter().map(field).collect()
}

/// The lines in stretches, of which those far from any change are folded.
fn stretches(lines: &[Line], context: usize) -> Value {
    let changed: Vec<bool> = lines.iter().map(|line| line.iter().any(|span| span.mark != Mark::Same)).collect();
    let is_far = |at: usize| {
        context < lines.len() && !changed[at.saturating_sub(context)..lines.len().min(at + context + 1)].contains(&true)
    };
    let lines: Vec<(bool, &Line)> = lines.iter().enumerate().map(|(at, line)| (is_far(at), line)).collect();
    let stretch = |stretch: &[(bool, &Line)]| {
        let folded = matches!(stretch, [(true, _), _, ..]);
        json!({"folded": folded, "lines": stretch.iter().map(|(_, it)| line(it)).collect::<Value>()})
    };
    lines.chunk_by(|a, b| a.0 == b.0).map(stretch).collect()
}

fn line(line: &Line) -> Value {
    let mark = match line.as_slice() {
        [] => json!(Mark::Same),
        [whole] => json!(whole.mark),
        _ => json!("edited"),
    };
    json!({"mark": mark, "spans": line})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::change::prose::Span;

    #[test]
    fn lines_far_from_a_change_are_folded_unless_there_is_only_one() {
        let line = |at| vec![Span { mark: if at == 3 { Mark::Added } else { Mark::Same }, text: String::new() }];
        let found = stretches(&(0..10).map(line).collect::<Vec<_>>(), CONTEXT_LINES);
        let shape = |it: &Value| (it["folded"] == true, it["lines"].as_array().map_or(0, Vec::len));
        let shapes: Vec<_> = found.as_array().into_iter().flatten().map(shape).collect();
        assert_eq!(shapes, [(false, 1), (false, 5), (true, 4)]);
    }
}
