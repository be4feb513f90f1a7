//! The MCP door, over HTTP and stdio.

mod args;
mod manage;
mod playbooks;
mod running;
mod tools;

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler};
use serde_json::Value;

use self::args::{Args, text_page, unknown_action};
use self::tools::{Definition, TOOLS};
use crate::adapters::store::Scope;
use crate::doors::manual;
use crate::doors::metrics::Metrics;
use crate::model::{check, words};
use crate::services::access::Caller;
use crate::services::app::App;
use crate::services::error::{Error, Result};
use crate::services::runs::Reply;

const INSTRUCTIONS: &str = "\
flowpin leads you through a workflow, one checked step at a time.
1. `list` shows the workflows, and `start` begins a run and gives its first task.
2. Do the task until its success criteria hold. Where it says to wait for the user, wait.
3. Call `step` with the Process ID, the Step attempt ID and an `input` that fits the Input Schema.
4. Repeat until the reply says that the workflow completed. After a VALIDATION ERROR, correct the answer and resend it.
If you lose your place, `session` with action `executions` and then `current_step` finds it again.";

const PLAYBOOK_URI: &str = "playbook:///";
const LIST_PAGE: usize = 200;

#[derive(Clone)]
pub struct Server {
    pub app: Arc<App>,
    pub metrics: Arc<Metrics>,
}

/// One tool call.
struct Call<'a> {
    app: &'a App,
    caller: &'a Caller,
    args: Args,
}

impl From<Value> for Reply {
    fn from(value: Value) -> Self {
        value.to_string().into()
    }
}

impl Call<'_> {
    async fn dispatch(&self, tool: &Definition) -> Result<Reply> {
        self.caller.require(tool.scope, &format!("the `{}` tool", tool.name))?;
        let action = if tool.actions.is_empty() { String::new() } else { self.args.need("action")? };
        // Moira spells some actions with `_` and some with `-`, and agents mix them up.
        let action = match tool.actions.iter().find(|(name, _)| name.replace('_', "-") == action.replace('_', "-")) {
            Some((name, _)) => name,
            None if tool.actions.is_empty() => "",
            None => return Err(unknown_action(&action, &tool.action_names())),
        };
        match tool.name {
            "step" => self.step().await,
            "start" => self.start().await,
            "list" => self.list().await,
            // The rarer calls are boxed, so that a step doesn't carry their state around.
            "session" => Box::pin(self.session(action)).await,
            "notes" => Box::pin(self.notes(action)).await,
            "lock" => Box::pin(self.lock(action)).await,
            "manage" => Box::pin(self.manage(action)).await,
            "playbooks" => Box::pin(self.playbooks(action)).await,
            "token" => Box::pin(self.token(action)).await,
            _ => self.help(),
        }
    }

    fn help(&self) -> Result<Reply> {
        let topics = || manual::pages().map(|(name, _)| name);
        let Some(topic) = self.args.texts("topic")?.and_then(|topics| topics.into_iter().next()) else {
            let line = |(name, text): (&str, &str)| {
                format!("\n- {name}: {}", text.lines().next().unwrap_or_default().trim_start_matches("# "))
            };
            return Ok(format!("{INSTRUCTIONS}\n\nTopics:{}", manual::pages().map(line).collect::<String>()).into());
        };
        let name = topic.trim().trim_end_matches(".md").to_lowercase();
        let page = manual::pages().find(|(page, _)| *page == name).map(|(_, text)| text.to_owned());
        let text = page.or_else(|| check::rule(&name).map(|rule| rule.explain())).ok_or_else(|| {
            let hint = words::suggest(&name, topics(), &format!("the topics are {}", words::listed(topics(), 30)));
            Error::not_found(format!("there is no topic `{}`", words::clip(&topic, 60))).hint(hint)
        })?;
        Ok(self.long_text(&text)?.into())
    }

    /// The stretch of a text that `offset` asks for, which says how to read on.
    fn long_text(&self, text: &str) -> Result<String> {
        let (page, next) = text_page(text, self.args.number("offset")?.unwrap_or(0));
        Ok(next
            .map_or(page.to_owned(), |next| format!("{page}\n\n[There is more: repeat the call with offset {next}.]")))
    }
}

/// Over HTTP the guard has said who is calling. Stdio has no request, and is local.
fn caller(context: &RequestContext<RoleServer>) -> std::result::Result<Caller, ErrorData> {
    match context.extensions.get::<axum::http::request::Parts>() {
        Some(parts) => parts.extensions.get().cloned().ok_or_else(|| ErrorData::invalid_request("no caller", None)),
        None => Ok(Caller::local()),
    }
}

fn paged<T>(all: Vec<T>, request: Option<PaginatedRequestParams>) -> (Vec<T>, Option<String>) {
    let offset: usize = request.and_then(|request| request.cursor?.parse().ok()).unwrap_or(0);
    let next = offset.checked_add(LIST_PAGE).filter(|next| *next < all.len());
    (all.into_iter().skip(offset).take(LIST_PAGE).collect(), next.map(|next| next.to_string()))
}

type McpResult<T> = std::result::Result<T, ErrorData>;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools().build())
            .with_server_info(Implementation::new("flowpin", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> McpResult<ListToolsResult> {
        static BUILT: LazyLock<Vec<Tool>> = LazyLock::new(|| TOOLS.iter().map(Definition::tool).collect());
        let scope = caller(&context)?.scope;
        let allowed = TOOLS.iter().zip(BUILT.iter()).filter(|(definition, _)| definition.scope <= scope);
        Ok(ListToolsResult::with_all_items(allowed.map(|(_, tool)| tool.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> McpResult<CallToolResponse> {
        let unknown =
            || ErrorData::invalid_params(format!("there is no tool `{}`", words::clip(&request.name, 60)), None);
        let tool = TOOLS.iter().find(|tool| tool.name == request.name).ok_or_else(unknown)?;
        let (caller, began) = (caller(&context)?, Instant::now());
        let call = Call { app: &self.app, caller: &caller, args: Args(request.arguments.unwrap_or_default()) };
        let reply =
            call.dispatch(tool).await.unwrap_or_else(|error| Reply { text: format!("Error: {error}"), refused: true });
        self.metrics.count_call(tool.name, reply.refused, began.elapsed());
        tracing::debug!(tool = tool.name, caller = caller.name, refused = reply.refused, "tool call");
        let content = vec![ContentBlock::text(reply.text)];
        Ok(if reply.refused { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> McpResult<ListPromptsResult> {
        let (workflows, next_cursor) = paged(self.app.deployer.live().await.workflows(), request);
        let prompts = workflows.into_iter().map(|workflow| {
            let task = PromptArgument::new("task").with_description("What to work on").with_required(false);
            Prompt::new(workflow.id, Some(words::clip(&workflow.description, 500)), Some(vec![task]))
                .with_title(workflow.name)
        });
        Ok(ListPromptsResult { next_cursor, ..ListPromptsResult::with_all_items(prompts.collect()) })
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> McpResult<GetPromptResponse> {
        let (live, caller) = (self.app.deployer.live().await, caller(&context)?);
        let found = self.app.deployer.find(&live, &request.name, &caller).await;
        let workflow = found.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?.workflow;
        let task = request
            .arguments
            .as_ref()
            .and_then(|arguments| arguments.get("task")?.as_str())
            .filter(|task| !task.is_empty());
        let text = format!(
            "Run the flowpin workflow \"{}\". Call flowpin's `start` tool with workflowId {}, then do each task and answer it \
             with `step`, until the workflow completes.{}",
            workflow.title,
            Value::from(request.name.as_str()),
            task.map(|task| format!("\n\nWhat to work on: {task}")).unwrap_or_default(),
        );
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> McpResult<ListResourcesResult> {
        let playbooks = if caller(&context)?.scope >= Scope::Author {
            self.app.deployer.live().await.playbooks()
        } else {
            Vec::new()
        };
        let (playbooks, next_cursor) = paged(playbooks, request);
        let resources = playbooks.into_iter().map(|playbook| {
            let uri = format!(
                "{PLAYBOOK_URI}{}",
                percent_encoding::utf8_percent_encode(&playbook.id, percent_encoding::CONTROLS)
            );
            Resource::new(uri, playbook.id).with_description(playbook.description).with_mime_type("text/markdown")
        });
        Ok(ListResourcesResult { next_cursor, ..ListResourcesResult::with_all_items(resources.collect()) })
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> McpResult<ReadResourceResponse> {
        let allowed = caller(&context)?.require(Scope::Author, "reading a playbook");
        allowed.map_err(|error| ErrorData::invalid_request(error.to_string(), None))?;
        let live = self.app.deployer.live().await;
        let name = request
            .uri
            .strip_prefix(PLAYBOOK_URI)
            .map(|name| percent_encoding::percent_decode_str(name).decode_utf8_lossy());
        let playbook = name.and_then(|name| live.deployed.as_ref()?.catalog.playbook(&name));
        let playbook = playbook.ok_or_else(|| ErrorData::resource_not_found("there is no such playbook", None))?;
        let contents = ResourceContents::text(playbook.body.source(), &request.uri).with_mime_type("text/markdown");
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}
