//! What the HTTP routes and the console's pages share.

mod errors;
mod request;
mod routes;

pub use self::errors::{RESOURCE_METADATA, error_response, status_of};
pub use self::request::{header_text, secret};
pub use self::routes::Routes;
