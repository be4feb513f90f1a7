use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "cut-text",
    level: Level::Error,
    summary: "YAML drops a part of a text that has no quotes.",
    why: "Between braces a comma ends such a text, and anywhere ` #` does. The agent would get the first half of a \
          sentence. The same holds for the `description` in a playbook's front matter.",
    bad: &[Other("tests/builds.yaml", "{workflow: example, description: Builds it, but never pushes}")],
    good: Fix("Builds it, but never pushes", r#""Builds it, but never pushes""#),
    finders: &[Finder::Flaw(Flaw::CutText)],
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::check::{example::EVERYTHING, run};
    use crate::model::workflow::Catalog;

    fn found(path: &str, text: String) -> Vec<String> {
        let all = run(&Catalog::of(&[(path, text)]), EVERYTHING);
        all.into_iter().filter(|it| it.rule == RULE.id).map(|it| it.message).collect()
    }

    fn in_yaml(lines: &str) -> Vec<String> {
        found("workflows/w.yaml", format!("nodes: []\nmetadata:\n  {lines}\n"))
    }

    fn in_front_matter(lines: &str) -> Vec<String> {
        found("playbooks/p.md", format!("---\n{lines}\n---\nText"))
    }

    #[test]
    fn what_may_be_meant_as_it_is_gets_a_warning() {
        for lines in ["directive: Give the PR # in your answer", "directive: &more Do it"] {
            let text = format!("nodes: []\nmetadata:\n  {lines}\n");
            let all = run(&Catalog::of(&[("workflows/w.yaml", text)]), EVERYTHING);
            assert!(all.iter().any(|it| it.rule == "altered-text") && in_yaml(lines).is_empty(), "{lines}");
        }
    }

    #[test]
    fn each_way_of_losing_words_names_them() {
        for (lines, lost) in [
            ("a: {directive: Build it, but never push, b: c}", "`but never push`"),
            ("a: {directive: Build it, and mind this: no push}", "`and mind this`"),
            ("a: {maximum: 1,000}", "`000`"),
            ("a: Fix #12", "`#12`"),
            ("a: Post it to  #general", "`#general`"),
            ("a: Count the # of errors", "`# of errors`"),
            ("directive: Post #general", "`#general`"),
            ("$ref: #/definitions/a", "`#/definitions/a`"),
            ("a: &nbsp; Hello", "`&nbsp;`"),
            ("a:\n    # Goal\n    Build it well", "`# Goal`"),
            ("a: Post it to\n    #general", "`#general`"),
        ] {
            says(in_yaml(lines), lost);
        }
    }

    #[test]
    fn comments_anchors_and_keys_as_people_write_them_are_no_cuts() {
        for lines in [
            "a: Build it # for now",
            "a: Build it  ## for now",
            "a: end #done",
            "a: 3 #tries",
            "a: 'Fix #12'",
            "a: &greeting Hello there",
            "a: {first name: A, last name: B}",
            "a: {b: x, 'last name': B, c: }",
            "a: [x, y z]",
            "a: Build it\n  #b: c",
            "a: |\n    # Goal\n    Fix #12",
        ] {
            silent(in_yaml(lines));
        }
    }

    #[test]
    fn only_the_description_of_front_matter_counts() {
        for (lines, lost) in [
            ("description: Posts to #general", "`#general`"),
            ("globs: **/*.rs\ndescription: Fix #12", "`#12`"),
            ("description: !important Read it", "`!important`"),
            ("description: [draft, for now]", "`[draft, for now]`"),
            ("{description: Count, repair and report}", "`repair and report`"),
            ("description: One\ndescription: Two", "`Two`"),
        ] {
            says(in_front_matter(lines), lost);
        }
        silent(in_front_matter("color: #fff\ndescription: Use when: it breaks"));
    }
}
