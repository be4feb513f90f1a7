//! The `manage` and `token` tools.

use std::time::Duration;

use serde_json::{Value, json};

use super::Call;
use super::args::fit;
use crate::model::change::{self, report};
use crate::model::workflow::value::{entries, items};
use crate::model::workflow::{Node, Workflow};
use crate::model::{limits, words};
use crate::services::authoring::{Committed, Edit, Position, Rollback};
use crate::services::deploy::Resolved;
use crate::services::deploy::ledger::Unit;
use crate::services::error::{Error, Result};
use crate::services::grants::{self, Grant};
use crate::services::runs::Reply;

impl From<Committed> for Reply {
    fn from(committed: Committed) -> Self {
        let mut reply = json!(committed);
        if committed.commit.is_some() && committed.report.is_some() {
            let (id, branch) = (&committed.id, &committed.branch);
            reply["next"] =
                format!("Nothing is deployed until a person merges `{branch}`. To try it, start `{id}@{branch}`.")
                    .into();
        }
        fit(reply, limits::PAGE_BYTES).into()
    }
}

impl Call<'_> {
    /// The workflow that an argument names. Without a pin of its own, it is read from `branch` where that is given.
    async fn workflow(&self, argument: &str) -> Result<Resolved> {
        let mut spec = self.args.need(argument)?;
        if let Some(branch) = self.args.text("branch")?.filter(|_| !spec.contains('@')) {
            let branch = self.app.authoring.proposal(&branch)?;
            if self.app.deployer.branch_tip(&branch)?.is_some() {
                spec = format!("{spec}@{branch}");
            }
        }
        self.app.deployer.find(&*self.app.deployer.live().await, &spec, self.caller).await
    }

    pub(super) async fn write(&self, edit: Edit) -> Result<Reply> {
        self.app.authoring.edit(self.caller, &self.args.destination()?, &edit).await.map(Reply::from)
    }

    pub(super) async fn roll_back(&self, target: String) -> Result<Reply> {
        let confirmed = self.args.flag("confirm")?.unwrap_or(false);
        let request = Rollback { target, workflow: None, confirmed, destination: self.args.destination()? };
        Ok(fit(json!(self.app.authoring.rollback(self.caller, &request, true).await?), limits::PAGE_BYTES).into())
    }

    pub(super) async fn releases(
        &self,
        unit: impl FnOnce(&crate::services::deploy::Live) -> Option<Unit>,
    ) -> Result<Reply> {
        let live = self.app.deployer.live().await;
        let unit = unit(&live).filter(|unit| live.ledger.line(unit).is_some());
        let unit = unit.ok_or_else(|| Error::not_found("nothing of that name has been released"))?;
        Ok(self.args.page(50)?.of("releases", live.ledger.releases(Some(&unit)).iter().map(|it| json!(it))).into())
    }

    pub(super) async fn manage(&self, action: &str) -> Result<Reply> {
        let args = &self.args;
        let id = || args.need("workflowId");
        let edit = match action {
            "create" => {
                let overwrite = args.flag("overwrite")?.unwrap_or(false);
                Edit::Put { id: args.text("workflowId")?, document: args.need_object("workflow")?, overwrite }
            }
            "edit" => Edit::Change { id: id()?, changes: args.need_object("changes")? },
            "set-variable" => Edit::SetVariable {
                id: id()?,
                name: args.need("variableName")?,
                value: args.need_value("variableValue")?.clone(),
            },
            "delete-variable" => Edit::DeleteVariable { id: id()?, name: args.need("variableName")? },
            "clone-node" => Edit::CloneNode { id: id()?, node: args.need("nodeId")?, new_id: args.text("newId")? },
            "move-node" => {
                let to = args
                    .number("targetIndex")?
                    .map_or_else(|| args.need("afterNodeId").map(Position::After), |it| Ok(Position::Index(it)))?;
                Edit::MoveNode { id: id()?, node: args.need("nodeId")?, to }
            }
            "copy" => {
                let (workflow, title) = (self.workflow("workflowId").await?.workflow, args.text("newName")?);
                let new_id = args
                    .text("newId")?
                    .or(title.as_deref().map(Edit::slug))
                    .unwrap_or(format!("{}-copy", workflow.name));
                Edit::Copy { document: workflow.document.clone(), new_id, title }
            }
            "rollback" => {
                return self
                    .roll_back(if id()?.contains('@') { id()? } else { format!("{}@{}", id()?, args.need("version")?) })
                    .await;
            }
            "history" => return self.releases(|live| live.unit(id().ok()?.split('@').next()?)).await,
            "validate" => return self.validate().await,
            "diff" => return self.diff().await,
            _ => return self.read(action, &self.workflow("workflowId").await?).map(Reply::from),
        };
        self.write(edit).await
    }

    async fn validate(&self) -> Result<Reply> {
        let args = &self.args;
        let (at, edit) = match (args.object("workflow")?, args.object("changes")?) {
            (Some(document), _) => {
                (None, Some(Edit::Put { id: args.text("workflowId")?, document: document.into(), overwrite: true }))
            }
            (None, changes) => {
                let found = self.workflow("workflowId").await?;
                let edit = changes
                    .map(|changes| Edit::Change { id: found.workflow.name.to_string(), changes: changes.into() });
                (Some(found), edit)
            }
        };
        let (valid, diagnostics) =
            self.app.authoring.validate(at.as_ref(), args.text("branch")?.as_deref(), edit.as_ref()).await?;
        let mut reply = args.page(200)?.of("diagnostics", diagnostics.iter().map(|it| json!(it)));
        reply["valid"] = valid.into();
        if let (Some(Edit::Put { id, document, .. }), Some(deployed)) = (&edit, &self.app.deployer.last().deployed) {
            let taken = id.clone().or(Edit::name_of(document)).and_then(|id| deployed.catalog.workflow(&id));
            reply["replaces"] = json!(taken.map(|workflow| &workflow.name));
        }
        Ok(reply.into())
    }

    async fn diff(&self) -> Result<Reply> {
        let before = self.workflow("workflowId").await?;
        let other = self.args.text("compareWorkflowId")?.unwrap_or(before.workflow.name.to_string());
        let after = self.app.deployer.find(&*self.app.deployer.live().await, &other, self.caller).await?;
        let mut comparison =
            change::compare_workflows((&before.catalog, &before.workflow), (&after.catalog, &after.workflow));
        for change in &mut comparison.workflows {
            change.from =
                before.version.parse().ok().filter(|it: &semver::Version| it.pre.is_empty()).or(change.from.take());
            change.to =
                after.version.parse().ok().filter(|it: &semver::Version| it.pre.is_empty()).or(change.to.take());
        }
        let mut reply = json!(comparison);
        reply["text"] = self.long_text(&report::text(&comparison, false))?.into();
        // The text is paged and the `changes` object can't be, so that gives way.
        if reply.to_string().len() > limits::PAGE_BYTES {
            let brief = |it: &Value| json!({"id": it["id"], "bump": it["bump"], "from": it["from"], "to": it["to"]});
            reply["workflows"] = items(&reply["workflows"]).iter().map(brief).collect();
        }
        Ok(reply.into())
    }

    fn read(&self, action: &str, found: &Resolved) -> Result<Value> {
        let (args, workflow, page) = (&self.args, &*found.workflow, self.args.page(1_000)?);
        let node = |id: &str| workflow.require(id).map(|node| workflow.source(node).clone()).map_err(Error::not_found);
        let all = workflow.nodes.iter();
        let mut reply = match action {
            "get" => {
                let rest: Value = entries(&workflow.document)
                    .filter(|(key, _)| *key != "nodes")
                    .map(|(k, v)| (k.clone(), v.clone()))
                    .collect();
                // The first page carries everything but the nodes, and so has room for fewer of them.
                let rest = if page.offset == 0 { fit(rest, limits::PAGE_BYTES * 3 / 4) } else { json!({}) };
                let nodes = all.skip(page.offset).take(page.limit).map(|node| workflow.source(node).clone());
                let mut reply = page.reply_within(
                    "nodes",
                    nodes,
                    workflow.nodes.len(),
                    limits::PAGE_BYTES - rest.to_string().len().min(limits::PAGE_BYTES * 7 / 8),
                );
                entries(&rest).for_each(|(key, value)| reply[key] = value.clone());
                reply
            }
            "get-structure" => {
                let mut reply = page.of("nodes", all.map(|node| outline(workflow, node)));
                reply["metadata"] = fit(workflow.document["metadata"].clone(), 2_000);
                reply
            }
            "get-node" => json!({"node": fit(node(&args.need("nodeId")?)?, limits::PAGE_BYTES)}),
            "get-nodes" => {
                let ids = args.texts("nodeIds")?.ok_or_else(|| Error::invalid("`nodeIds` is required here"))?;
                page.of("nodes", ids.iter().take(limits::NODES).map(|id| node(id)).collect::<Result<Vec<_>>>()?)
            }
            "list-nodes" => {
                let kind = args.text("typeFilter")?;
                let nodes = all.filter(|node| kind.as_ref().is_none_or(|kind| *kind == node.type_name));
                page.of(
                    "nodes",
                    nodes.map(|node| {
                        let preview = node.texts.first().map(|text| words::clip(&words::one_line(text.source()), 100));
                        json!({"id": node.id, "type": node.type_name, "preview": preview})
                    }),
                )
            }
            "search-nodes" => {
                let query = args.need("query")?.to_lowercase();
                page.of("nodes", all.filter_map(|node| search(workflow, node, &query)))
            }
            "list-variables" => {
                let names = workflow
                    .registry
                    .keys()
                    .chain(workflow.defaults.keys().filter(|name| !workflow.registry.contains_key(*name)));
                page.of("variables", names.filter_map(|name| variable(workflow, name)).map(|it| fit(it, 1_000)))
            }
            _ => {
                let name = args.need("variableName")?;
                let unknown = || {
                    Error::not_found(format!("`{}` is not declared", words::clip(&name, 100)))
                        .hint("`list-variables` shows them")
                };
                fit(variable(workflow, &name).ok_or_else(unknown)?, limits::PAGE_BYTES)
            }
        };
        reply["workflowId"] = workflow.name.as_str().into();
        reply["version"] = found.version.as_str().into();
        reply["commit"] = found.commit.to_string().into();
        Ok(reply)
    }

    pub(super) async fn token(&self, action: &str) -> Result<Reply> {
        if !self.app.serves_http {
            return Err(Error::refused("over stdio there is no server to hand out a URL")
                .hint("use `manage`, or the file in the repository"));
        }
        let minutes = self.args.number("ttlMinutes")?.unwrap_or(15).clamp(1, 60);
        let caller = self.caller.clone();
        let grant = if action == "upload" {
            let destination = self.args.destination()?;
            destination.branch.as_deref().map(|branch| self.app.authoring.proposal(branch)).transpose()?;
            Grant::Upload { caller, workflow: self.args.text("workflowId")?, destination }
        } else {
            let found = self.workflow("workflowId").await?;
            let path =
                found.catalog.workflow_file(&found.workflow.name).map(|file| file.path.clone()).unwrap_or_default();
            Grant::Download { caller, commit: found.commit.to_string(), path }
        };
        let base = &self.app.deployer.settings().public_url;
        let url = grants::issue(&self.app.store, base, &grant, Duration::from_secs(minutes as u64 * 60)).await?;
        let command =
            format!("curl -sS --fail-with-body {} workflow.json '{url}'", if action == "upload" { "-T" } else { "-o" });
        Ok(json!({format!("{action}Url"): url, "expiresInMinutes": minutes, "command": command}).into())
    }
}

fn outline(workflow: &Workflow, node: &Node) -> Value {
    let mut outline =
        json!({"id": node.id, "type": node.type_name, "connections": workflow.source(node)["connections"]});
    if !node.routing.cases.is_empty() {
        outline["cases"] = node.routing.cases.iter().map(|case| format!("{}: {}", *case.output, case.when)).collect();
    }
    outline
}

/// The node's fields that hold the query, each with the line that does.
fn search(workflow: &Workflow, node: &Node, query: &str) -> Option<Value> {
    let hit = |(key, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
        let line = text
            .to_lowercase()
            .contains(query)
            .then(|| text.lines().find(|line| line.to_lowercase().contains(query)))?;
        Some((key.clone(), Value::from(words::clip(line.unwrap_or(&text).trim(), 240))))
    };
    let matches: serde_json::Map<_, _> = entries(workflow.source(node)).filter_map(hit).collect();
    (!matches.is_empty()).then(|| json!({"id": node.id, "type": node.type_name, "matches": matches}))
}

fn variable(workflow: &Workflow, name: &str) -> Option<Value> {
    let (schema, default) = (workflow.registry.get(name), workflow.defaults.get(name));
    let schema = schema.map(|schema| {
        entries(&schema.shown)
            .filter(|(key, _)| *key != "default")
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect::<Value>()
    });
    (schema.is_some() || default.is_some())
        .then(|| json!({"name": name, "schema": schema, "value": default.map(|it| &it.value)}))
}
