//! The TLS settings of a connection: what is asked of the server's certificate, and the client's own.

use std::error::Error as _;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, Version};

use crate::adapters::store::error::{Error, Result, failed};

/// What makes a server's certificate good.
#[derive(Debug, PartialEq)]
pub enum Trust {
    /// Any will do.
    Anyone,
    /// An authority in the file signed it.
    File { path: String, checks_name: bool },
    /// One of the system's authorities signed it, for this host's name.
    System,
}

/// The files of a client certificate.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

pub fn config(trust: &Trust, identity: Option<Identity>, needs_tls13: bool) -> Result<ClientConfig> {
    let provider = crypto::aws_lc_rs::default_provider();
    let algorithms = provider.signature_verification_algorithms;
    let versions = if needs_tls13 { &[&rustls::version::TLS13] } else { rustls::DEFAULT_VERSIONS };
    let builder = ClientConfig::builder_with_provider(provider.into());
    let builder = builder.with_protocol_versions(versions).map_err(failed)?;
    let verifier = |authorities| Arc::new(Verifier { authorities, algorithms });
    let builder = match trust {
        Trust::Anyone => builder.dangerous().with_custom_certificate_verifier(verifier(None)),
        Trust::File { path, checks_name } => {
            builder.dangerous().with_custom_certificate_verifier(verifier(Some(Authorities::read(path, *checks_name)?)))
        }
        Trust::System => builder.with_platform_verifier().map_err(failed)?,
    };
    let Some(Identity { certificate, key }) = identity else { return Ok(builder.with_no_client_auth()) };
    let secret = PrivateKeyDer::from_pem_file(&key).map_err(|error| unusable("sslkey", &key, error))?;
    let chain = certificates("sslcert", &certificate)?;
    builder.with_client_auth_cert(chain, secret).map_err(|error| unusable("sslkey", &key, error))
}

/// What the certificate lacks, if a connection failed over it. PostgreSQL's manual makes ones without a subjectAltName.
pub fn lack_of(error: &tokio_postgres::Error) -> Option<Error> {
    let cause = error.source()?.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref::<rustls::Error>()?;
    let rustls::Error::InvalidCertificate(fault) = cause else { return None };
    let with_a_name = "make one with a subjectAltName: give `openssl req` the option `-addext subjectAltName=DNS:HOST`, and \
                       `openssl x509 -req` the option `-copy_extensions copy`";
    let (lack, hint) = match fault {
        CertificateError::NotValidForNameContext { presented, .. } if presented.is_empty() => {
            ("it has no subjectAltName, and a name in its CN doesn't count", with_a_name)
        }
        CertificateError::Other(other) if other.to_string().contains("UnsupportedCertVersion") => {
            ("it is of X.509 version 1, which has no subjectAltName", with_a_name)
        }
        CertificateError::NotValidForNameContext { .. } => {
            ("it is for another host", "connect by a name in its subjectAltName, or use `sslmode=verify-ca`")
        }
        CertificateError::UnknownIssuer => {
            ("no known authority signed it", "add `sslrootcert=FILE` to the URL, with the authority's certificate")
        }
        _ => return None,
    };
    Some(Error::Certificate { lack, hint })
}

/// The key of a certificate of version 1, which rustls doesn't read.
fn key_of_version_1(certificate: &CertificateDer<'_>) -> Option<SubjectPublicKeyInfoDer<'static>> {
    let signed = Certificate::from_der(certificate).ok()?.tbs_certificate;
    (signed.version == Version::V1).then(|| signed.subject_public_key_info.to_der().ok().map(Into::into))?
}

fn unusable(parameter: &str, path: &str, why: impl std::fmt::Display) -> Error {
    Error::Url(format!("`{parameter}` names `{path}`: {why}"))
}

fn certificates(parameter: &str, path: &str) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<std::result::Result<Vec<_>, _>>);
    match read.map_err(|error| unusable(parameter, path, error))? {
        none if none.is_empty() => Err(unusable(parameter, path, "it holds no certificate in PEM form")),
        certificates => Ok(certificates),
    }
}

#[derive(Debug)]
struct Authorities {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    checks_name: bool,
}

impl Authorities {
    fn read(path: &str, checks_name: bool) -> Result<Self> {
        let certificates = certificates("sslrootcert", path)?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Ok(Self { certificates, roots, checks_name })
    }
}

/// Unlike the verifier of rustls, this one can leave out the name, or the whole certificate, as libpq's modes do.
#[derive(Debug)]
struct Verifier {
    authorities: Option<Authorities>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> std::result::Result<ServerCertVerified, rustls::Error> {
        let Some(Authorities { certificates, roots, checks_name }) = &self.authorities else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(certificate)?;
        // A self-signed certificate is its own authority, which rustls doesn't take as a chain.
        if !certificates.contains(certificate) {
            let algorithms = self.algorithms.all;
            rustls::client::verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, algorithms)?;
        }
        if *checks_name {
            rustls::client::verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        match key_of_version_1(certificate) {
            Some(key) => crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms),
            None => crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        match key_of_version_1(certificate) {
            Some(key) => crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms),
            None => crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
