//! The `playbooks` tool.

use serde_json::json;

use super::Call;
use super::args::text_page;
use crate::model::workflow::names;
use crate::services::authoring::Edit;
use crate::services::deploy::ledger::Unit;
use crate::services::error::Result;
use crate::services::runs::Reply;

impl Call<'_> {
    pub(super) async fn playbooks(&self, action: &str) -> Result<Reply> {
        let (args, deployer) = (&self.args, &self.app.deployer);
        let live = deployer.live().await;
        if action == "list" {
            return Ok(args.page(100)?.of("playbooks", live.playbooks().iter().map(|playbook| json!(playbook))).into());
        }
        let name = names::playbook(&args.need("name")?).to_owned();
        let find = async |pin: Option<String>| deployer.find_playbook(&live, &name, pin.as_deref(), self.caller).await;
        match action {
            "save" => {
                self.write(Edit::SavePlaybook {
                    name,
                    content: args.need("content")?,
                    description: args.text("description")?,
                })
                .await
            }
            "delete" => self.write(Edit::DeletePlaybook { name }).await,
            "history" => self.releases(|_| Some(Unit::playbook(&name))).await,
            "restore" => self.roll_back(format!("playbooks/{name}@{}", args.need("version")?)).await,
            "compare" => {
                let (before, after) = (find(Some(args.need("from")?)).await?, find(args.text("to")?).await?);
                let diff = similar::TextDiff::configure()
                    .timeout(std::time::Duration::from_secs(1))
                    .diff_lines(&before.body, &after.body);
                let diff =
                    diff.unified_diff().missing_newline_hint(false).header(&before.version, &after.version).to_string();
                Ok(json!({"name": name, "from": before.version, "to": after.version, "diff": self.long_text(&diff)?})
                    .into())
            }
            _ => {
                let found = find(args.text("version")?).await?;
                let (content, next) = text_page(&found.body, args.number("offset")?.unwrap_or(0));
                let reply = json!({
                    "name": name, "version": found.version, "commit": found.commit.to_string(), "description": found.description,
                    "usedBy": found.used_by, "content": content, "nextOffset": next,
                });
                Ok(reply.into())
            }
        }
    }
}
