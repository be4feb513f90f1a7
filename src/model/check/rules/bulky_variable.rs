use super::prelude::*;
use crate::model::check::facts::steps::Field;
use crate::model::workflow::schema::is_open;

pub static RULE: Rule = Rule {
    id: "bulky-variable",
    level: Level::Advice,
    summary: "An answer carries a whole document or a tool's output.",
    why: "The content is stored with the run, and fills the agent's context again in each step that prints it. Keep \
          it in a file and pass the path. Rules that an author wrote in a default are not meant: those are known \
          and bounded.",
    bad: &[Nodes(
        r#"
        {"id": "build", "type": "agent-directive", "directive": "Build the page.",
         "inputSchema": {"properties": {"page_html": {"type": "string"}}}, "connections": {"success": "end"}}"#,
    )],
    good: Fixes(&[("the page.", "the page, and save it to a file."), ("page_html", "page_path")]),
    finders: &[Finder::Workflow(find)],
};

/// A text of up to this many characters costs little wherever it is printed.
const SMALL: u64 = 1024;
const DOCUMENT: &str = "html|xml|csv|content|contents|body|dump|log|logs|diff|transcript|stdout|stderr|base64|\
                        содержимое|лог";
const WHOLE: &str = "raw|full text|full output|full report|source code|api response|command output";

fn is_bulky(field: &Field<'_>) -> bool {
    let schema = field.schema;
    let terms = field.terms();
    if field.is("object") {
        return is_open(schema) && (terms.ends_with("results|data|response|payload") || terms.ends_with(DOCUMENT));
    }
    let is_unbounded = !field.is_choice() && schema["maxLength"].as_u64().is_none_or(|most| most > SMALL);
    let is_document = || terms.ends_with(DOCUMENT) || terms.has(WHOLE) && !terms.ends_with("path|file|url|id");
    field.is("string") && is_unbounded && (schema["minLength"].as_u64() > Some(SMALL) || is_document())
}

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for step in facts.steps() {
        for field in step.fields.iter().filter(|field| is_bulky(field)) {
            out.add(
                step.place_of_field(field),
                format!("`{}` puts content of any size into the run's variables", field.name),
                "have the agent save it to a file and answer with the path, or set a `maxLength`",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_or_a_reference_is_small() {
        silent(RULE.on_bad(&[(r#""string""#, r#""string", "maxLength": 500"#)]));
        silent(RULE.on_bad(&[("page_html", "html_path")]));
    }

    #[test]
    fn an_object_is_bulky_when_it_has_no_shape() {
        says(RULE.on_bad(&[("page_html", "scanResults"), ("string", "object")]), "`scanResults`");
        silent(RULE.on_bad(&[("page_html", "scanResults"), (r#""string""#, r#""object", "properties": {}"#)]));
    }
}
