//! Mutual TLS with the one client that started this process.

use std::error::Error;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, SignatureScheme};
use tokio_rustls::TlsAcceptor;

pub(super) struct MutualTls {
    pub acceptor: TlsAcceptor,
    own: CertificateDer<'static>,
}

impl MutualTls {
    pub fn from_environment() -> Result<Self, Box<dyn Error>> {
        let pem = std::env::var("PLUGIN_CLIENT_CERT").map_err(|_| {
            "this provider holds SSH credentials, so it answers only over mutual TLS: \
             unset TF_DISABLE_PLUGIN_TLS"
        })?;
        // Core's certificate is P-521, which the other backend cannot verify.
        let backend = Arc::new(crypto::aws_lc_rs::default_provider());
        let verifier = OnlyClient {
            certificate: CertificateDer::from_pem_slice(pem.as_bytes())?,
            algorithms: backend.signature_verification_algorithms,
        };
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
        let own = identity.cert.der().clone();
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let mut config = rustls::ServerConfig::builder_with_provider(backend)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(Arc::new(verifier))
            .with_single_cert(vec![own.clone()], key.into())?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        let acceptor = Arc::new(config).into();
        Ok(Self { acceptor, own })
    }

    /// The server's certificate as the handshake line spells it.
    pub fn certificate(&self) -> String {
        STANDARD_NO_PAD.encode(&self.own)
    }
}

/// Core presents a self-signed CA as its leaf, which path validation refuses; so compare bytes.
#[derive(Debug)]
struct OnlyClient {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ClientCertVerifier for OnlyClient {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        if *leaf == self.certificate {
            Ok(ClientCertVerified::assertion())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
