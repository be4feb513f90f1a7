//! A small client of the Language Server Protocol, over the real binary's stdio.

use std::collections::HashMap;
use std::io::BufReader;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use url::Url;

use crate::support::*;

/// Marks the cursor in a text.
const CURSOR: char = '‸';

pub struct Editor {
    pub folder: Repo,
    server: Child,
    input: ChildStdin,
    messages: Receiver<Message>,
    /// The text of each open file.
    texts: HashMap<String, String>,
    /// The latest diagnostics of each address.
    diagnostics: HashMap<String, Vec<Value>>,
    sent: i32,
}

/// The position of the end of a text.
pub fn end_of(text: &str) -> Value {
    let line = text.rsplit('\n').next().unwrap();
    json!({"line": text.matches('\n').count(), "character": line.encode_utf16().count()})
}

fn offset(text: &str, position: &Value) -> usize {
    (0..=text.len()).find(|at| text.is_char_boundary(*at) && end_of(&text[..*at]) == *position).unwrap()
}

impl Editor {
    pub fn start(folder: &Repo) -> Self {
        let mut command = command(BINARY, &folder.path);
        let mut server = command.args(["lsp", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).unwrap()).try_for_each(|message| sender.send(message).ok())
        });
        let (texts, diagnostics) = (HashMap::new(), HashMap::new());
        let mut editor = Self { folder: folder.clone(), server, input, messages, texts, diagnostics, sent: 0 };
        editor.request("initialize", json!({"capabilities": {}})).unwrap();
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, path: &str) -> String {
        Url::from_file_path(self.folder.path.join(path)).unwrap().to_string().replace('[', "%5B").replace(']', "%5D")
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input).unwrap();
    }

    fn receive(&mut self) -> Message {
        let message = self.messages.recv_timeout(Duration::from_secs(60));
        let message = message.unwrap_or_else(|_| panic!("the server is silent, after {:#?}", self.diagnostics));
        if let Message::Notification(Notification { params, .. }) = &message {
            let found = params["diagnostics"].as_array().unwrap_or_else(|| panic!("{params}"));
            self.diagnostics.insert(params["uri"].as_str().unwrap().into(), found.clone());
        }
        message
    }

    /// The result, or the error's message.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.sent += 1;
        Message::from(Request::new(self.sent.into(), method.into(), params)).write(&mut self.input).unwrap();
        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result.map_err(|error| error.message);
            }
        }
    }

    /// Opens or changes a file, without saving it.
    pub fn write(&mut self, path: &str, text: &str) {
        self.sent += 1;
        let document = json!({"uri": self.uri(path), "version": self.sent, "languageId": "yaml", "text": text});
        let method = if self.texts.insert(path.into(), text.into()).is_some() { "didChange" } else { "didOpen" };
        let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
        self.notify(&format!("textDocument/{method}"), params);
    }

    pub fn close(&mut self, path: &str) {
        self.texts.remove(path);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(path)}}));
    }

    /// Writes a text with a cursor in it, and asks about that position.
    pub fn ask(&mut self, method: &str, path: &str, marked: &str, mut params: Value) -> Result<Value, String> {
        self.write(path, &marked.replace(CURSOR, ""));
        params["textDocument"] = json!({"uri": self.uri(path)});
        params["position"] = end_of(marked.split_once(CURSOR).unwrap().0);
        self.request(&format!("textDocument/{method}"), params)
    }

    /// Waits until a file has errors of just these rules, and gives them.
    pub fn errors(&mut self, path: &str, rules: &[&str]) -> Vec<Value> {
        loop {
            if let Some(all) = self.diagnostics.get(&self.uri(path)) {
                let errors: Vec<Value> = all.iter().filter(|it| it["severity"] == 1).cloned().collect();
                if errors.iter().map(|it| &it["code"]).eq(rules) {
                    return errors;
                }
            }
            self.receive();
        }
    }

    pub fn has_heard_of(&self, path: &str) -> bool {
        self.diagnostics.contains_key(&self.uri(path))
    }

    /// A file as an editor holds it, which is without the byte order mark that it has on disk.
    pub fn text(&self, path: &str) -> String {
        self.texts.get(path).cloned().unwrap_or_else(|| self.folder.read(path).trim_start_matches('\u{feff}').into())
    }

    pub fn slice(&self, path: &str, range: &Value) -> String {
        let text = self.text(path);
        text[offset(&text, &range["start"])..offset(&text, &range["end"])].to_owned()
    }

    /// `path:line text` for each location.
    pub fn places(&self, locations: &Value) -> Vec<String> {
        let place = |location: &Value| {
            let path = location["uri"].as_str().unwrap().strip_prefix(&self.uri("")).unwrap().trim_start_matches('/');
            let line = location["range"]["start"]["line"].as_u64().unwrap() + 1;
            format!("{path}:{line} {}", self.slice(path, &location["range"]))
        };
        locations.as_array().unwrap().iter().map(place).collect()
    }

    /// A file's text after these edits, which come in the order of the text.
    pub fn edited(&self, path: &str, edits: &[Value]) -> String {
        let mut text = self.text(path);
        for edit in edits.iter().rev() {
            let span = offset(&text, &edit["range"]["start"])..offset(&text, &edit["range"]["end"]);
            text.replace_range(span, edit["newText"].as_str().unwrap());
        }
        text
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
