//! Checking an ID token.

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::Value;

/// Its claims, if one of the provider's public keys has signed it for this client, and it has not expired.
pub fn verify(token: &str, keys: &[Value], issuer: &str, client_id: &str) -> Result<Value, String> {
    let header = jsonwebtoken::decode_header(token).ok().filter(|header| header.alg.family() != AlgorithmFamily::Hmac);
    let header = header.ok_or("it is not signed with a public key")?;
    let mut validation = Validation::new(header.alg);
    validation.set_issuer(&[issuer]);
    validation.set_audience(&[client_id]);
    validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
    validation.validate_nbf = true;

    // A set may also hold keys of kinds that the library doesn't know.
    let named = keys.iter().filter(|key| header.kid.as_ref().is_none_or(|id| key["kid"] == *id));
    let usable = named.filter_map(|key| DecodingKey::from_jwk(&Jwk::deserialize(key).ok()?).ok());
    let tries = usable.map(|key| jsonwebtoken::decode::<Value>(token, &key, &validation));
    let verified = tries.reduce(Result::or).ok_or("the provider doesn't publish its key")?;
    let claims = verified.map_err(|error| error.to_string())?.claims;
    if claims.get("azp").is_some_and(|party| party != client_id) {
        return Err("it was issued to another client".to_owned());
    }
    Ok(claims)
}
