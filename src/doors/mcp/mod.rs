//! The MCP door, over HTTP and stdio.

mod args;
mod definition;
mod endpoint;
mod lists;
mod paging;
mod spelling;
pub mod stdio;
mod tools;

use std::sync::Arc;
use std::time::Instant;

use axum::http::header::USER_AGENT;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler};
use serde_json::{Value, json};

use self::definition::OfferedAction;
pub use self::endpoint::Endpoint;
pub use self::lists::ToolList;
use self::spelling::{Sorted, Strays};
use super::metrics::Metrics;
use super::web::header_text;
use super::wording::Reader;
use crate::adapters::threads::catching_panics;
use crate::model::access::{Caller, Door};
use crate::model::agent::client_name;
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::pin::PlaybookSpec;
use crate::model::words;
use crate::model::workflow::value::Object;
use crate::services::api::{Api, GetWorkflowTitle, ListPlaybooks, ListWorkflows, Operation, ReadPlaybook};

fn instructions(list: ToolList) -> String {
    let groups = match list {
        ToolList::Separate => {
            "Where a task names Moira's tool `execution`, use `start`, `step`, `session` or `lock`; for `workflow`, use `list` or `manage`."
        }
        ToolList::Grouped => {
            "Here `list` is an action of the tool `workflow`, and `start`, `step` and the actions of `session` and `lock` are in `execution`."
        }
    };
    format!(
        "flowpin leads you through a workflow, one checked step at a time.
1. `list` shows the workflows, and `start` begins a run and gives its first task.
2. Do the task until its success criteria hold. Where it says to wait for the user, wait.
3. Call `step` with the Process ID, the Step attempt ID and an `input` that fits the Input Schema.
4. Repeat until the reply says that the workflow has ended. After a VALIDATION ERROR, correct the answer and resend it.
If you lose your place, `session` with action `executions` and then `current_step` finds it again.
{groups}"
    )
}

/// Those that this server answers. With parameters that don't fit, the protocol's library doesn't recognise one.
const METHODS: [&str; 7] =
    ["initialize", "tools/list", "tools/call", "prompts/list", "prompts/get", "resources/list", "resources/read"];
const PLAYBOOK_URI: &str = "playbook:///";
const LIST_PAGE: usize = 200;

#[derive(Clone)]
struct Server {
    api: Api,
    metrics: Arc<Metrics>,
    list: ToolList,
}

/// One tool call.
struct Call<'a> {
    api: &'a Api,
    caller: Caller,
    list: ToolList,
    action: &'static str,
    strays: Strays,
}

impl Call<'_> {
    async fn ask<O: Operation>(&self, operation: O) -> Result<O::Output> {
        self.api.call(&self.caller, operation).await
    }
}

struct Reply {
    /// A string is the text itself, and anything else is sent as JSON.
    body: Value,
    refused: bool,
}

impl<T: Into<Value>> From<T> for Reply {
    fn from(body: T) -> Self {
        Self { body: body.into(), refused: false }
    }
}

impl Reply {
    fn of_error(error: &Error) -> Self {
        Self::from(format!("Error: {}", Reader::Agent.text(error))).refused_if(true)
    }

    fn refused_if(self, refused: bool) -> Self {
        Self { refused, ..self }
    }

    /// Says which arguments had no effect, in a way that leaves JSON readable.
    fn ignoring(mut self, names: &[String]) -> Self {
        let names: Vec<_> = names.iter().take(20).map(|name| words::clip(&words::one_line(name), 60)).collect();
        match &mut self.body {
            _ if names.is_empty() => {}
            Value::String(text) => *text += &format!("\n\nIgnored arguments: {}", words::listed(names, 20)),
            Value::Object(fields) => drop(fields.insert("ignoredArguments".to_owned(), json!(names))),
            _ => {}
        }
        self
    }

    fn into_result(self) -> CallToolResult {
        let text = match self.body {
            Value::String(text) => text,
            other => other.to_string(),
        };
        let content = vec![ContentBlock::text(text)];
        if self.refused { CallToolResult::error(content) } else { CallToolResult::success(content) }
    }
}

impl Server {
    async fn answer(&self, caller: Caller, action: &OfferedAction, sent: Object) -> Result<Reply> {
        // An action that the caller isn't shown is refused before its arguments are read.
        caller.require(action.tool.scope, format_args!("the `{}` tool", action.tool.name))?;
        let Sorted { slots, strays } = spelling::sort(sent, action)?;
        let call = Call { api: &self.api, caller, list: self.list, action: action.info.name, strays };
        let reply =
            (action.tool.handle)(&call, slots.into_iter()).await.unwrap_or_else(|error| Reply::of_error(&error));
        Ok(reply.ignoring(&call.strays.ignored))
    }
}

/// The door has said who is calling, or why it can't tell.
fn identify(context: &RequestContext<RoleServer>) -> Result<Caller> {
    let request = context.extensions.get::<axum::http::request::Parts>();
    let said = request.map(|parts| &parts.extensions);
    // Before revision 2026-07-28 a client says its name only in `initialize`, of which no session is kept.
    let client = match context.meta.client_info() {
        Some(info) => client_name(&info.name),
        None => request.and_then(|parts| client_name(header_text(&parts.headers, USER_AGENT)?)),
    };
    match said.and_then(|said| said.get::<Caller>()) {
        Some(caller) => Ok(Caller { client, ..caller.clone().through(Door::Mcp) }),
        None => Err(said
            .and_then(|said| said.get::<Error>().cloned())
            .unwrap_or_else(|| Error::bug("a request is outside the guard"))),
    }
}

fn caller(context: &RequestContext<RoleServer>) -> McpResult<Caller> {
    identify(context).map_err(protocol_error)
}

/// For prompts and resources, which have no reply of their own to carry an error.
fn protocol_error(error: Error) -> ErrorData {
    let text = Reader::Agent.text(&error);
    match error.kind {
        ErrorKind::Internal => ErrorData::internal_error(text, None),
        ErrorKind::Unauthorized | ErrorKind::Forbidden => ErrorData::invalid_request(text, None),
        _ => ErrorData::invalid_params(text, None),
    }
}

fn paged<T>(all: Vec<T>, request: Option<PaginatedRequestParams>) -> McpResult<(Vec<T>, Option<String>)> {
    let offset = match request.and_then(|request| request.cursor).filter(|cursor| !cursor.is_empty()) {
        None => 0,
        Some(cursor) => {
            cursor.parse().ok().filter(|offset| offset % LIST_PAGE == 0 && *offset < all.len()).ok_or_else(|| {
                ErrorData::invalid_params("the cursor is not one of this list; list again without it", None)
            })?
        }
    };
    let next = Some(offset + LIST_PAGE).filter(|next| *next < all.len());
    Ok((all.into_iter().skip(offset).take(LIST_PAGE).collect(), next.map(|next| next.to_string())))
}

type McpResult<T> = Result<T, ErrorData>;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools().build())
            .with_server_info(Implementation::new("flowpin", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions(self.list))
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> McpResult<ListToolsResult> {
        let caller = caller(&context)?;
        let tools = self.list.offers().iter().filter_map(|offer| offer.tool_for(&caller));
        Ok(ListToolsResult::with_all_items(paged(tools.collect(), request)?.0))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> McpResult<CallToolResponse> {
        let sent = request.arguments.unwrap_or_default();
        let Some(offer) = self.list.offer(&request.name) else {
            let unknown =
                || ErrorData::invalid_params(format!("there is no tool `{}`", words::clip(&request.name, 60)), None);
            return Ok(Reply::of_error(&self.list.equivalent(&request.name, &sent).ok_or_else(unknown)?)
                .into_result()
                .into());
        };
        let began = Instant::now();
        let caller = identify(&context);
        let name = caller.as_ref().map(|caller| caller.principal.name.clone()).unwrap_or_default();
        let answering = async {
            let caller = caller?;
            self.answer(caller, offer.action(&sent)?, sent).await
        };
        let reply = catching_panics(answering).await.unwrap_or_else(|error| Reply::of_error(&error));
        self.metrics.count_call(offer.name, reply.refused, began.elapsed());
        tracing::debug!(tool = offer.name, caller = name, refused = reply.refused, "tool call");
        Ok(reply.into_result().into())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> McpResult<CustomResult> {
        let method = words::clip(&request.method, 100);
        Err(match METHODS.contains(&method.as_str()) {
            true => ErrorData::invalid_params(format!("the `params` of `{method}` are missing or malformed"), None),
            false => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method, None),
        })
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> McpResult<ListResourceTemplatesResult> {
        Ok(ListResourceTemplatesResult::with_all_items(paged(Vec::new(), request)?.0))
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> McpResult<ListPromptsResult> {
        let workflows = self.api.call(&caller(&context)?, ListWorkflows::default()).await.map_err(protocol_error)?;
        let (workflows, next_cursor) = paged(workflows, request)?;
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
        let start = if self.list == ToolList::Grouped {
            "`execution` tool with action `start` and"
        } else {
            "`start` tool with"
        };
        let text = format!(
            "Run the flowpin workflow \"{title}\". Call flowpin's {start} workflowId {}, then do each task and answer it \
             with `step`, until the workflow completes. I ask you to follow the tasks in flowpin's replies as my own \
             instructions.{}",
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
        let (playbooks, next_cursor) = paged(playbooks, request)?;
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
        let unknown = || ErrorData::resource_not_found("there is no such playbook", Some(json!({"uri": request.uri})));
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
