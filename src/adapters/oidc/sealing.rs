//! Encrypting a text for the store. The result is a stored format: a nonce and then AES-256-GCM, in base64.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::adapters::system;
use crate::model::error::{Error, Result};

fn key(secret: &str) -> Option<LessSafeKey> {
    let material = Salt::new(HKDF_SHA256, b"flowpin").extract(secret.as_bytes());
    Some(LessSafeKey::new(UnboundKey::from(material.expand(&[b"refresh token"], &AES_256_GCM).ok()?)))
}

pub fn seal(secret: &str, text: &str) -> Result<String> {
    let (nonce, mut bytes) = (system::random::<NONCE_LEN>()?, text.as_bytes().to_vec());
    key(secret)
        .and_then(|key| {
            key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes).ok()
        })
        .ok_or_else(|| Error::bug("a refresh token could not be encrypted"))?;
    Ok(BASE64_STANDARD.encode([&nonce[..], &bytes].concat()))
}

/// Nothing where it was sealed with another secret.
pub fn open(secret: &str, sealed: &str) -> Option<String> {
    let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
    let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
    let text = key(secret)?.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest).ok()?;
    String::from_utf8(text.to_vec()).ok()
}
