use super::prelude::*;
use crate::model::check::facts::names::Lookup;
use crate::model::check::facts::playbooks;
use crate::model::workflow::flow::reads::Site;

pub static RULE: Rule = Rule {
    id: "maybe-undefined-name",
    level: Level::Warning,
    summary: "Nothing defines a name, in a place where that may be harmless.",
    why: "This is `undefined-name` where it can't be proved to break a run: in a default, `initialData` or a \
          string literal, which may never be printed; in `finalOutput` or a `chatId`; and anywhere if an answer with \
          an open schema could supply the name. In a playbook such a tag stays as written, and this rule reports it \
          where it opens a block or looks like a slip for a name that exists.",
    bad: &[Top(r#""variableRegistry": {"brief": {"type": "string", "default": "Link to {{run_url}}."}}"#)],
    good: Fix("run_url", "runUrl"),
    finders: &[Finder::Workflow(find), Finder::Workflow(find_in_playbooks)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let is_defined = |path| matches!(facts.lookup(path), Lookup::Defined);
    for read in facts.reads().iter().filter(|read| !read.in_each && !matches!(read.site, Site::Playbook(_))) {
        let lookup = facts.lookup(&read.path);
        let is_doubtful = match (lookup, read.list) {
            (Lookup::Defined | Lookup::NoField(_), _) => false,
            // Without its list, `{{list[{i}]}}` is printed as written. That is prose, unless `i` exists.
            (_, Some(list)) if !is_defined(list) => list.with_indexes().into_iter().any(is_defined),
            (Lookup::Open(_), _) => true,
            _ => matches!(read.site, Site::Authored(_) | Site::FinalOutput | Site::Chat),
        };
        if is_doubtful {
            out.add_with(read.place(), || facts.names().describe(&read.path, lookup));
        }
    }
}

fn find_in_playbooks(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for included in playbooks::included(facts) {
        for tag in included.foreign_tags(facts) {
            if !out.wants(&included.place) {
                break;
            }
            let name = &tag.path.root;
            let (what, hint) = match playbooks::meant_name(facts, name) {
                Some(near) => ("tag", format!("did you mean `{near}`?")),
                None if tag.is_block => ("whole block", playbooks::FOREIGN_HINT.to_owned()),
                None => continue,
            };
            let message = format!("nothing defines `{name}`, so the {what} stays as written");
            out.add(included.place.clone(), included.qualify(tag.span, &message), hint);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_playbook_is_read_with_the_names_of_the_workflow_that_includes_it() {
        let parts = [RULE.bad[0], Other("playbooks/a.md", "{{playbook:b}}"), Other("playbooks/b.md", "A\n{{breif}}")];
        let on = |from, to| RULE.on_edited(&parts, &[("run_url", "playbook:a"), (from, to)]);
        says(
            on("A", "B"),
            "in playbooks/b.md:2, nothing defines `breif`, so the tag stays as written; did you mean `brief`",
        );
        silent(on("brief", "breif"));
        silent(on("breif", "host"));
        says(on("{{breif}}", "{{#if host}}{{breif}}{{/if}}"), "`host`, so the whole block stays as written");
    }

    #[test]
    fn an_output_and_an_open_answer() {
        says(RULE.on(&[Nodes(r#"{"id": "done", "type": "end", "finalOutput": ["result"]}"#)]), "`result`");
        let open = r#"{"id": "a", "type": "agent-directive", "directive": "{{topic}}",
                       "inputSchema": {"type": "object"},
                       "connections": {"success": "end"}}"#;
        says(RULE.on(&[Nodes(open)]), "if `a` answers with it");
    }

    #[test]
    fn a_braced_index_is_prose_unless_the_index_exists() {
        silent(RULE.on_bad(&[("run_url", "rows[{i}]")]));
        says(RULE.on_bad(&[("run_url", "rows[{brief}]")]), "`rows`");
    }
}
