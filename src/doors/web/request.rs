//! Reading a request's headers.

use axum::http::HeaderMap;
use axum::http::header::AsHeaderName;
use headers::authorization::{Basic, Bearer};
use headers::{Authorization, HeaderMapExt};

/// A value that isn't ASCII reads as empty.
pub fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// The token in a `Bearer` header, or git's Basic password. Some clients put a token in the user name instead.
pub fn secret(headers: &HeaderMap) -> Option<String> {
    if let Some(bearer) = headers.typed_get::<Authorization<Bearer>>() {
        return Some(bearer.token().trim().to_owned());
    }
    let basic = headers.typed_get::<Authorization<Basic>>()?;
    Some(if basic.password().is_empty() { basic.username() } else { basic.password() }.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_found_wherever_clients_put_it() {
        // The last two are `user:t` and `t:`.
        for value in ["Bearer t", "bearer  t ", "Basic dXNlcjp0", "basic dDo="] {
            let headers = HeaderMap::from_iter([(axum::http::header::AUTHORIZATION, value.parse().unwrap())]);
            assert_eq!(secret(&headers).as_deref(), Some("t"), "{value}");
        }
    }
}
