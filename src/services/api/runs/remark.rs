//! What a person says along with a decision, a stop or a rewind.

use crate::model::error::{Error, Result};
use crate::model::limits;

/// Nothing for a blank text. A long one is refused, since the agent would act on what is left after a cut.
pub(super) fn remark(text: Option<&str>) -> Result<Option<String>> {
    let text = text.map(str::trim).filter(|text| !text.is_empty());
    if text.is_some_and(|text| text.chars().count() > limits::REMARK_CHARS) {
        let message = format!("the text is longer than the limit of {} characters", limits::REMARK_CHARS);
        return Err(Error::invalid(message).hint("shorten it, and point to a file or a page for the rest"));
    }
    Ok(text.map(|text| text.replace("\r\n", "\n")))
}
