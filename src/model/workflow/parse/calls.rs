//! JSON to a `subgraph` or a `delegate` node.

use super::reader::Reader;
use crate::model::workflow::fault::{Flaw, Located, Place};
use crate::model::workflow::model::{Call, Delegate, Mapping};
use crate::model::workflow::path::{Path, Segment, is_name};

impl Reader<'_> {
    pub fn subgraph(&self) -> Option<Call> {
        let fields = self.fields;
        let [inputs, outputs] = ["inputMapping", "outputMapping"].map(|key| self.mapping(fields.need(key)));
        Some(Call { child: self.child()?, inputs, outputs })
    }

    pub fn delegate(&self) -> Option<Delegate> {
        let fields = self.fields;
        let (mut inputs, each) = (self.mapping("inputMapping"), self.each());
        if let Some(each) = each.as_ref().filter(|each| inputs.iter().any(|input| input.to.root == each.to.root)) {
            let message = format!("`each` and `inputMapping` both set `{}`", each.to.root);
            fields.faults.add(Flaw::Shape, Place::Key(each.at.clone()), message, "give one of them another name");
        }
        let (workers, is_independent) = (self.principals("workers", false), fields.flag("independent"));
        if is_independent && fields.get("workers").is_none() {
            let hint = "add `workers`, with the names of the tokens that may claim it";
            fields.wrong("independent", "an independent child needs `workers`", hint);
        }
        let (limit, has_each) = (self.positive("limit"), each.is_some());
        inputs.extend(each);
        let call = Call { child: self.child()?, inputs, outputs: Vec::new() };
        Some(Delegate { call, has_each, limit, workers, is_independent })
    }

    fn child(&self) -> Option<Located<String>> {
        let name = self.fields.located(self.fields.need("graphId"))?;
        Some(Located { inner: format!("{}{}", self.prefix, name.inner), at: name.at })
    }

    /// Unlike in a mapping, the child's name is the key.
    fn each(&self) -> Option<Mapping> {
        let given = self.fields.get("each")?;
        let entries = self.fields.string_map("each");
        let hint = "write the child's name for an item, and the path of the list, as in `{task: plan.tasks}`";
        if given.as_object().is_some_and(|entries| entries.len() != 1) {
            self.fields.wrong("each", "`each` takes exactly one entry", hint);
        }
        let (name, list) = entries.into_iter().next()?;
        if !is_name(name) {
            self.fields.faults.add(Flaw::Shape, Place::Key(list.at), format!("`{name}` can't be a variable"), hint);
            return None;
        }
        let to = Path { root: name.to_owned(), segments: Vec::new() };
        Some(Mapping { from: self.path(&list, &list.at)?, to, at: list.at })
    }

    fn mapping(&self, key: &'static str) -> Vec<Mapping> {
        let entry = |(from, to): (&str, Located<String>)| {
            let (from, target) = self.path(from, Place::Key(to.at.clone())).zip(self.path(&to, &to.at))?;
            if target.segments.iter().any(|segment| matches!(segment, Segment::Indexed { .. })) {
                let message = format!("`{target}` can't be written to");
                self.fields.faults.add(Flaw::Shape, &to.at, message, "name a variable, or a field of one");
            }
            Some(Mapping { at: to.at, from, to: target })
        };
        self.fields.string_map(key).into_iter().filter_map(entry).collect()
    }
}
