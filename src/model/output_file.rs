//! A file on its way to an agent's machine.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

/// Its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct OutputFile {
    pub path: String,
    pub content: Arc<[u8]>,
    pub is_executable: bool,
}

#[derive(Serialize, Deserialize)]
struct Written {
    path: String,
    content: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    encoding: Option<Encoding>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    executable: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Base64,
}

impl OutputFile {
    pub fn of_text(path: String, text: &str) -> Self {
        Self { path, content: text.as_bytes().into(), is_executable: false }
    }

    pub fn under(&self, folder: &str) -> Self {
        Self { path: format!("{folder}/{}", self.path), ..self.clone() }
    }

    pub fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.content).ok().filter(|text| !text.contains('\0'))
    }
}

impl From<OutputFile> for Written {
    fn from(file: OutputFile) -> Self {
        let (content, encoding) = match file.text() {
            Some(text) => (text.to_owned(), None),
            None => (BASE64_STANDARD.encode(&file.content), Some(Encoding::Base64)),
        };
        Self { path: file.path, content, encoding, executable: file.is_executable }
    }
}

impl TryFrom<Written> for OutputFile {
    type Error = base64::DecodeError;

    fn try_from(Written { path, content, encoding, executable }: Written) -> Result<Self, Self::Error> {
        let content = if encoding.is_some() { BASE64_STANDARD.decode(content)? } else { content.into_bytes() };
        Ok(Self { path, content: content.into(), is_executable: executable })
    }
}
