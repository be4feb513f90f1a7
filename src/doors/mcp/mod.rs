//! The MCP door, over HTTP and stdio.

mod args;
mod definition;
mod paging;
mod tools;

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler};
use serde_json::Value;

use self::args::Args;
use self::definition::Definition;
use self::tools::TOOLS;
use super::metrics::Metrics;
use crate::adapters::threads::catching_panics;
use crate::model::access::{Caller, Door};
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::pin::PlaybookSpec;
use crate::model::words;
use crate::services::api::{Api, GetWorkflowTitle, ListPlaybooks, ListWorkflows, Operation, ReadPlaybook};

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
    pub api: Api,
    pub metrics: Arc<Metrics>,
}

/// One tool call.
struct Call<'a> {
    api: &'a Api,
    caller: Caller,
    args: Args,
}

impl Call<'_> {
    async fn ask<O: Operation>(&self, operation: O) -> Result<O::Output> {
        self.api.call(&self.caller, operation).await
    }

    async fn answer(&self, tool: &Definition) -> Result<Reply> {
        // A tool that the caller isn't shown is refused whole, before its arguments are read.
        self.caller.require(tool.scope, format_args!("the `{}` tool", tool.name))?;
        (tool.handle)(self).await
    }
}

struct Reply {
    text: String,
    refused: bool,
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self { text, refused: false }
    }
}

impl From<Value> for Reply {
    fn from(value: Value) -> Self {
        value.to_string().into()
    }
}

/// Over HTTP the guard has said who is calling, or why it can't tell. Stdio has no request, and is local.
fn identify(context: &RequestContext<RoleServer>) -> Result<Caller> {
    let caller = match context.extensions.get::<axum::http::request::Parts>() {
        Some(parts) => parts.extensions.get::<Caller>().cloned().ok_or_else(|| {
            parts.extensions.get::<Error>().cloned().unwrap_or_else(|| Error::bug("a request is outside the guard"))
        })?,
        None => Caller::local(),
    };
    Ok(caller.through(Door::Mcp))
}

fn caller(context: &RequestContext<RoleServer>) -> McpResult<Caller> {
    identify(context).map_err(protocol_error)
}

/// For prompts and resources, which have no reply of their own to carry an error.
fn protocol_error(error: Error) -> ErrorData {
    match error.kind {
        ErrorKind::Internal => ErrorData::internal_error(error.to_string(), None),
        ErrorKind::Unauthorized | ErrorKind::Forbidden => ErrorData::invalid_request(error.to_string(), None),
        _ => ErrorData::invalid_params(error.to_string(), None),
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
        let caller = caller(&context)?;
        let allowed = TOOLS.iter().zip(BUILT.iter()).filter(|(definition, _)| caller.has(definition.scope));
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
        let began = Instant::now();
        let (caller, args) = (identify(&context), Args(request.arguments.unwrap_or_default()));
        let name = caller.as_ref().map(|caller| caller.name.clone()).unwrap_or_default();
        let reply = catching_panics(async { Call { api: &self.api, caller: caller?, args }.answer(tool).await }).await;
        let reply = reply.unwrap_or_else(|error| Reply { text: format!("Error: {error}"), refused: true });
        self.metrics.count_call(tool.name, reply.refused, began.elapsed());
        tracing::debug!(tool = tool.name, caller = name, refused = reply.refused, "tool call");
        let content = vec![ContentBlock::text(reply.text)];
        Ok(if reply.refused { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> McpResult<ListPromptsResult> {
        let workflows = self.api.call(&caller(&context)?, ListWorkflows::default()).await.map_err(protocol_error)?;
        let (workflows, next_cursor) = paged(workflows, request);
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
        let title = GetWorkflowTitle(request.name.as_str().into());
        let title = self.api.call(&caller(&context)?, title).await.map_err(protocol_error)?;
        let task = request
            .arguments
            .as_ref()
            .and_then(|arguments| arguments.get("task")?.as_str())
            .filter(|task| !task.is_empty());
        let text = format!(
            "Run the flowpin workflow \"{title}\". Call flowpin's `start` tool with workflowId {}, then do each task and answer it \
             with `step`, until the workflow completes.{}",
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
        let playbooks = match self.api.call(&caller(&context)?, ListPlaybooks).await {
            // Clients ask by themselves, so someone who may read none gets an empty list.
            Err(error) if error.kind == ErrorKind::Forbidden => Vec::new(),
            playbooks => playbooks.map_err(protocol_error)?,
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
        let unknown = || ErrorData::resource_not_found("there is no such playbook", None);
        let name = percent_encoding::percent_decode_str(request.uri.strip_prefix(PLAYBOOK_URI).ok_or_else(unknown)?);
        let spec = PlaybookSpec::from(&*name.decode_utf8_lossy());
        let playbook = match self.api.call(&caller(&context)?, ReadPlaybook(spec)).await {
            Err(error) if error.kind == ErrorKind::NotFound => return Err(unknown()),
            playbook => playbook.map_err(protocol_error)?,
        };
        let contents = ResourceContents::text(playbook.body, &request.uri).with_mime_type("text/markdown");
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}
