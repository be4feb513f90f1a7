//! The walk over two closed schemas, keyword by keyword.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use super::keywords::{self, ANYTHING, BOUNDS, Bound, ENTANGLED, STANDALONE, Types, bare, quote, summary};
use super::{KeywordEdit, SchemaDiff};
use crate::model::change::bump::Bump::{self, Major, Minor};
use crate::model::workflow::diff::keyed::keys;
use crate::model::workflow::value::{self, items, same, same_field, strings};

/// Two schemas for the same place in a value.
#[derive(Clone, Copy)]
struct Pair<'a> {
    old: &'a Value,
    new: &'a Value,
    /// Empty for the value as a whole.
    path: &'a str,
}

impl<'a> Pair<'a> {
    fn get(self, keyword: &str) -> (Option<&'a Value>, Option<&'a Value>) {
        (self.old.get(keyword), self.new.get(keyword))
    }

    fn either_has(self, keyword: &str) -> bool {
        self.get(keyword) != (None, None)
    }

    fn below(self, name: &str) -> String {
        super::below(self.path, name)
    }
}

pub struct Walk {
    /// What the value as a whole is called.
    whole: &'static str,
    found: SchemaDiff,
}

impl Walk {
    pub fn run(old: &Value, new: &Value, whole: &'static str) -> SchemaDiff {
        let mut walk = Self { whole, found: SchemaDiff::default() };
        let pair = Pair { old, new, path: "" };
        if keywords::is_modular(old) && keywords::is_modular(new) {
            walk.schema(pair);
        } else {
            walk.as_a_whole(pair);
        }
        walk.found
    }

    fn say(&mut self, bump: Bump, path: &str, what: impl AsRef<str>) {
        let subject = if path.is_empty() { self.whole.to_owned() } else { format!("`{path}`") };
        let reason = bump.because(format!("{subject} {}", what.as_ref()));
        self.found.said.entry(path.to_owned()).or_default().push_str(&reason.text);
        self.found.reasons.push(reason);
    }

    fn show(&mut self, path: String, (before, after): (Option<&Value>, Option<&Value>)) {
        self.found.edits.push(KeywordEdit { path, before: before.cloned(), after: after.cloned() });
    }

    fn descend(&mut self, path: &str, (old, new): (Option<&Value>, Option<&Value>)) {
        self.schema(Pair { old: old.unwrap_or(&ANYTHING), new: new.unwrap_or(&ANYTHING), path });
    }

    fn schema(&mut self, pair: Pair<'_>) {
        match (pair.old, pair.new) {
            (old, new) if same(old, new) => return,
            (Value::Bool(false), _) => return self.say(Minor, pair.path, "is now accepted"),
            (_, Value::Bool(false)) => return self.say(Major, pair.path, "is no longer accepted"),
            // Draft 7 ignores whatever stands beside a `$ref`.
            _ if pair.either_has("$ref") => return self.as_a_whole(pair),
            _ => {}
        }
        let stated = Types::of(pair.old);
        let now = Types::of(pair.new);
        let possible = choices(pair.old).map_or(stated, |values| stated.among(values));
        if stated != now {
            let bump = if now.covers(possible) { Minor } else { Major };
            self.say(bump, pair.path, format!("is now {now}, was {stated}"));
            if !now.meets(possible) {
                return;
            }
        }
        // A keyword for a type that the old schema never took can't refuse anything that it did take.
        self.choices(pair);
        BOUNDS.iter().filter(|bound| possible.meets(bound.applies_to)).for_each(|bound| self.bound(pair, bound));
        if possible.meets(Types::STRING) {
            self.pattern(pair);
        }
        if possible.meets(Types::NUMBER) {
            self.multiple(pair);
        }
        if possible.meets(Types::ARRAY) {
            self.array(pair);
        }
        if possible.meets(Types::OBJECT) {
            self.object(pair);
        }
        self.any_of(pair);
        STANDALONE.iter().chain(&ENTANGLED).for_each(|keyword| self.opaque(pair, keyword));
    }

    fn as_a_whole(&mut self, pair: Pair<'_>) {
        self.show(pair.path.to_owned(), (Some(pair.old), Some(pair.new)));
        if !same(&bare(pair.old), &bare(pair.new)) {
            self.say(Major, pair.path, "has a changed schema that can't be proved wider");
        }
    }

    fn opaque(&mut self, pair: Pair<'_>, keyword: &str) {
        let (old, new) = pair.get(keyword);
        if same_field(old, new) {
            return;
        }
        self.show(pair.below(keyword), (old, new));
        let [was, is] = [old, new].map(|value| value.map(|value| keywords::bare_keyword(keyword, value)));
        if new.is_none() && STANDALONE.contains(&keyword) {
            self.say(Minor, pair.path, format!("no longer has `{keyword}`"));
        } else if !same_field(was.as_ref(), is.as_ref()) {
            self.say(Major, pair.path, format!("has a changed `{keyword}`, which can't be proved wider"));
        }
    }

    fn choices(&mut self, pair: Pair<'_>) {
        if pair.either_has("const")
            && [pair.old, pair.new].iter().any(|it| it.get("const").and(it.get("enum")).is_some())
        {
            return ["const", "enum"].iter().for_each(|keyword| self.opaque(pair, keyword));
        }
        let only = |these: &[Value], others: &[Value]| {
            let others: HashSet<String> = others.iter().map(value::digest).collect();
            let only: Vec<String> = these.iter().filter(|it| !others.contains(&value::digest(it))).map(quote).collect();
            (!only.is_empty()).then(|| only.join(", "))
        };
        match (choices(pair.old), choices(pair.new)) {
            (None, None) => {}
            (Some(_), None) => self.say(Minor, pair.path, "is no longer limited to listed values"),
            (None, Some(new)) => {
                self.say(Major, pair.path, format!("is now limited to {}", only(new, &[]).unwrap_or_default()));
            }
            (Some(old), Some(new)) => {
                if let Some(lost) = only(old, new) {
                    self.say(Major, pair.path, format!("no longer takes {lost}"));
                }
                if let Some(gained) = only(new, old) {
                    self.say(Minor, pair.path, format!("now also takes {gained}"));
                }
            }
        }
    }

    fn bound(&mut self, pair: Pair<'_>, bound: &Bound) {
        let (old, new) = pair.get(bound.keyword);
        let beyond = |old: &Value, new: &Value| {
            old.as_f64().zip(new.as_f64()).is_some_and(|(old, new)| if bound.lower { old > new } else { old < new })
        };
        let implied = new.is_none_or(|new| {
            let twin = bound.twin.and_then(|twin| pair.old.get(twin));
            old.is_some_and(|old| beyond(old, new))
                || twin.is_some_and(|twin| beyond(twin, new) || !bound.is_exclusive() && same(twin, new))
                // No length or count is below zero.
                || bound.lower && bound.twin.is_none() && new == 0
        });
        self.limit(pair, bound.keyword, implied);
    }

    fn multiple(&mut self, pair: Pair<'_>) {
        let (old, new) = pair.get("multipleOf");
        let remainder = || old?.as_u64()?.checked_rem(new?.as_u64()?);
        self.limit(pair, "multipleOf", new.is_none() || remainder() == Some(0));
    }

    fn pattern(&mut self, pair: Pair<'_>) {
        match pair.get("pattern") {
            (Some(_), Some(_)) => self.opaque(pair, "pattern"),
            (_, new) => self.limit(pair, "pattern", new.is_none()),
        }
    }

    fn limit(&mut self, pair: Pair<'_>, keyword: &str, implied: bool) {
        let what = match pair.get(keyword) {
            (old, new) if same_field(old, new) => return,
            (Some(old), Some(new)) => format!("now has {keyword} {}, was {}", quote(new), quote(old)),
            (None, Some(new)) => format!("now has {keyword} {}", quote(new)),
            (_, None) => format!("no longer has {keyword} {}", quote(&pair.old[keyword])),
        };
        self.say(if implied { Minor } else { Major }, pair.path, what);
    }

    fn array(&mut self, pair: Pair<'_>) {
        self.limit(pair, "uniqueItems", pair.new["uniqueItems"] != true);
        if pair.old["items"].is_array() || pair.new["items"].is_array() {
            self.opaque(pair, "items");
        } else {
            self.descend(&format!("{}[]", pair.path), pair.get("items"));
        }
    }

    fn object(&mut self, pair: Pair<'_>) {
        let [was_required, required] =
            [pair.old, pair.new].map(|schema| strings(&schema["required"]).collect::<IndexSet<_>>());
        let old_fields = &pair.old["properties"];
        let new_fields = &pair.new["properties"];
        let (old_rest, new_rest) = pair.get("additionalProperties");
        let is_closed = |rest: Option<&Value>| rest.is_some_and(|rest| rest == false);
        // `additionalProperties` doesn't apply to a name that `patternProperties` matches.
        let has_patterns = pair.either_has("patternProperties");
        let unlisted = if has_patterns { None } else { old_rest };
        let mut names: IndexSet<&str> = keys(new_fields).chain(keys(old_fields)).collect();
        names.extend(required.union(&was_required));
        for name in names {
            let path = pair.below(name);
            let newly_required = required.contains(name) && !was_required.contains(name);
            match (old_fields.get(name), new_fields.get(name)) {
                (None, Some(new)) if is_closed(unlisted) => {
                    let (bump, what) = if newly_required {
                        (Major, "is new, and is now required")
                    } else {
                        (Minor, "is new, and optional")
                    };
                    self.say(bump, &path, format!("{what} ({})", summary(new)));
                    continue;
                }
                (Some(_), None) if is_closed(new_rest) => {
                    self.say(Major, &path, "is no longer accepted");
                    continue;
                }
                (None, None) => {}
                (old, new) => {
                    if has_patterns && old.is_some() != new.is_some() {
                        self.say(Minor, &path, if new.is_some() { "is now listed" } else { "is no longer listed" });
                    }
                    self.descend(&path, (old.or(unlisted), new.or(new_rest)));
                }
            }
            if newly_required {
                self.say(Major, &path, "is now required");
            } else if was_required.contains(name) && !required.contains(name) {
                self.say(Minor, &path, "is no longer required");
            }
        }
        match (is_closed(old_rest), is_closed(new_rest)) {
            (false, true) => self.say(Major, pair.path, "no longer takes unlisted fields"),
            (true, false) => self.say(Minor, pair.path, "now takes unlisted fields"),
            _ => self.descend(&pair.below("*"), (old_rest, new_rest)),
        }
    }

    /// Wider if each old alternative is still there, or is widened by the one that took its position.
    fn any_of(&mut self, pair: Pair<'_>) {
        let (old, new) = pair.get("anyOf");
        let [was, is] = [old, new].map(|branches| branches.map(bare));
        if same_field(was.as_ref(), is.as_ref()) {
            return self.opaque(pair, "anyOf");
        }
        let wider = is.as_ref().map(items).is_none_or(|is| {
            let kept: HashSet<String> = is.iter().map(value::digest).collect();
            let widens = |old, new| Bump::of(&Self::run(old, new, self.whole).reasons) < Major;
            let survives =
                |(at, old)| kept.contains(&value::digest(old)) || is.get(at).is_some_and(|new| widens(old, new));
            was.as_ref().is_some_and(|was| items(was).iter().enumerate().all(survives))
        });
        if wider {
            self.show(pair.below("anyOf"), (old, new));
            self.say(Minor, pair.path, "has a wider `anyOf`");
        } else {
            self.opaque(pair, "anyOf");
        }
    }
}

/// The values that `const` or `enum` limits a schema to.
fn choices(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| schema.get("enum").map(items))
}
