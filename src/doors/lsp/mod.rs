//! The editor's door: the Language Server Protocol, on stdio.

mod diagnostics;
mod lines;
mod requests;
mod workspace;

use std::time::Duration;

use gen_lsp_types as lsp;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::diagnostics::Published;
use self::workspace::Workspace;
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::workflow::file::{FILES, FOLDERS};
use crate::services::api::Overrides;

/// Files are checked once the editor has been quiet for this long, so that a burst of keys costs one check.
const PAUSE: Duration = Duration::from_millis(50);

struct Server {
    connection: Connection,
    workspace: Workspace,
    published: Published,
    overrides: Overrides,
    /// Whether a file may have changed since the diagnostics were sent.
    is_stale: bool,
}

/// Serves until the editor leaves, and says whether it asked for a shutdown first.
pub async fn serve(overrides: Overrides) -> Result<bool> {
    let (connection, threads) = Connection::stdio();
    let workspace = Workspace::default();
    let mut server = Server { connection, workspace, published: Published::default(), overrides, is_stale: false };
    server.initialize()?;
    let was_shut_down = server.run().await?;
    drop(server);
    threads.join().map_err(broken)?;
    Ok(was_shut_down)
}

fn broken(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the Language Server Protocol broke off: {error}"))
        .hint("an editor starts `flowpin lsp`; docs/editors.md has the set-up")
}

impl Server {
    fn initialize(&self) -> Result<()> {
        let (id, client) = self.connection.initialize_start().map_err(broken)?;
        let capabilities = json!({
            "positionEncoding": "utf-16",
            "textDocumentSync": {"openClose": true, "change": lsp::TextDocumentSyncKind::Full, "save": true},
            "completionProvider": {"triggerCharacters": ["{", ".", ":"]},
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "renameProvider": {"prepareProvider": true},
        });
        let server = json!({"name": "flowpin", "version": env!("CARGO_PKG_VERSION")});
        let result = json!({"capabilities": capabilities, "serverInfo": server});
        self.connection.initialize_finish(id, result).map_err(broken)?;
        if client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
            let patterns = [format!("**/{{{}}}/**", FOLDERS.join(",")), format!("**/{{{}}}", FILES.join(","))];
            let options = json!({"watchers": patterns.map(|it| json!({"globPattern": it}))});
            let watch = json!({"id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": options});
            self.send(Request::new(0.into(), "client/registerCapability".into(), json!({"registrations": [watch]})));
        }
        Ok(())
    }

    /// A message for an editor that has left is dropped, and the next read ends the server.
    fn send(&self, message: impl Into<Message>) {
        let _ = self.connection.sender.send(message.into());
    }

    async fn run(&mut self) -> Result<bool> {
        loop {
            let receiver = &self.connection.receiver;
            let next = if self.is_stale {
                receiver.recv_timeout(PAUSE).map_err(|error| error.is_timeout())
            } else {
                receiver.recv().map_err(|_| false)
            };
            match next {
                Ok(Message::Request(request)) if request.method == "shutdown" => {
                    self.send(Response::new_ok(request.id, ()));
                    self.wait_for_exit();
                    return Ok(true);
                }
                Ok(Message::Request(request)) => {
                    let response = self.answer(request);
                    self.send(response);
                }
                Ok(Message::Notification(notification)) if notification.method == "exit" => return Ok(false),
                Ok(Message::Notification(notification)) => {
                    if let Err(error) = self.take_note(notification) {
                        tracing::error!("{}", error.one_line());
                    }
                }
                Ok(Message::Response(_)) => {}
                Err(true) => {
                    self.is_stale = false;
                    let news = self.published.update(&mut self.workspace, &self.overrides).await;
                    news.into_iter().for_each(|notification| self.send(notification));
                }
                Err(false) => return Ok(false),
            }
        }
    }

    fn wait_for_exit(&self) {
        for message in &self.connection.receiver {
            match message {
                Message::Request(Request { id, .. }) => {
                    self.send(Response::new_err(
                        id,
                        ErrorCode::InvalidRequest as i32,
                        "the server has shut down".into(),
                    ));
                }
                Message::Notification(notification) if notification.method == "exit" => return,
                Message::Notification(_) | Message::Response(_) => {}
            }
        }
    }

    fn take_note(&mut self, Notification { method, params }: Notification) -> Result<()> {
        match method.as_str() {
            "textDocument/didOpen" => {
                let lsp::DidOpenTextDocumentParams { text_document: opened } = read(params)?;
                self.workspace.edit(opened.uri, opened.version, &opened.text);
            }
            "textDocument/didChange" => {
                let lsp::DidChangeTextDocumentParams { text_document, mut content_changes } = read(params)?;
                let Some(lsp::TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole)) =
                    content_changes.pop()
                else {
                    return Err(Error::invalid("a change must hold the document's whole text"));
                };
                self.workspace.edit(text_document.text_document_identifier.uri, text_document.version, &whole.text);
            }
            "textDocument/didClose" => {
                self.workspace.close(&read::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri);
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {}
            _ => return Ok(()),
        }
        self.is_stale = true;
        Ok(())
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let workspace = &mut self.workspace;
        let result = match method.as_str() {
            "textDocument/completion" => handle(workspace, params, requests::completion),
            "textDocument/hover" => handle(workspace, params, requests::hover),
            "textDocument/definition" => handle(workspace, params, requests::definition),
            "textDocument/references" => handle(workspace, params, requests::references),
            "textDocument/prepareRename" => handle(workspace, params, requests::prepare_rename),
            "textDocument/rename" => handle(workspace, params, requests::rename),
            _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("no method `{method}`")),
        };
        match result {
            Ok(result) => Response::new_ok(id, result),
            Err(error) => {
                let is_bug = error.kind == ErrorKind::Internal;
                let code = if is_bug { ErrorCode::InternalError } else { ErrorCode::RequestFailed };
                let places = error.diagnostics.iter().map(|it| format!("\n{}:{}: {}", it.path, it.line, it.message));
                Response::new_err(id, code as i32, error.one_line() + &places.take(5).collect::<String>())
            }
        }
    }
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params).map_err(|error| Error::invalid(format!("the parameters are wrong: {error}")))
}

/// Every request is about a position. In a file that isn't flowpin's, the answer is null.
fn handle<P: DeserializeOwned, R: serde::Serialize>(
    workspace: &mut Workspace,
    params: Value,
    handler: fn(&requests::Cursor<'_>, P) -> Result<R>,
) -> Result<Value> {
    let lsp::TextDocumentPositionParams { text_document, position } = read(params.clone())?;
    let Some((project, path)) = workspace.project_of(&text_document.uri) else { return Ok(Value::Null) };
    let catalog = project.files()?.catalog;
    let Some(file) = catalog.file(&path) else { return Ok(Value::Null) };
    let offset = project.lines(file).offset(position);
    Ok(json!(handler(&requests::Cursor { project, catalog: &catalog, file, offset }, read(params)?)?))
}
