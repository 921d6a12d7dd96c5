//! Tries each credential in turn, and remembers what became of it.

use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Challenge};
use russh::keys::{HashAlg, PrivateKeyWithHashAlg};
use russh::{MethodKind, MethodSet};

use super::Error;
use super::agent::{SignError, Signer};
use super::identities::{Holder, Identities, Identity};
use super::route::Hop;
use super::transport::Client;
use crate::secret::Secret;

/// A host that keeps asking is not going to accept the one answer there is.
const MAX_CHALLENGES: usize = 5;

enum Attempt {
    Key(Box<Identity>),
    Password(Secret),
    Interactive(Secret),
}

impl Attempt {
    fn method(&self) -> MethodKind {
        match self {
            Self::Key(_) => MethodKind::PublicKey,
            Self::Password(_) => MethodKind::Password,
            Self::Interactive(_) => MethodKind::KeyboardInteractive,
        }
    }

    fn label(&self) -> &str {
        match self {
            Self::Key(identity) => &identity.label,
            Self::Password(_) => "password",
            Self::Interactive(_) => "password, by keyboard-interactive",
        }
    }
}

pub enum Outcome {
    Accepted,
    /// Nothing is left that the host would take.
    Exhausted,
    HungUp {
        attempts: usize,
    },
}

/// Outlives a connection, so that after `MaxAuthTries` the next one carries on down the list.
pub struct Login<'a> {
    hop: &'a Hop,
    pending: Vec<Attempt>,
    tried: Vec<String>,
    skipped: Vec<String>,
    methods: Vec<MethodKind>,
    password_refused: bool,
}

impl<'a> Login<'a> {
    pub fn new(hop: &'a Hop, identities: Identities) -> Self {
        let Identities {
            offers,
            mut skipped,
        } = identities;
        if offers.is_empty() {
            skipped.insert(0, "there is no key to offer".to_owned());
        }
        let mut pending: Vec<_> = offers
            .into_iter()
            .map(|key| Attempt::Key(key.into()))
            .collect();
        if let Some(password) = &hop.credentials.password {
            pending.push(Attempt::Password(password.clone()));
            pending.push(Attempt::Interactive(password.clone()));
        }
        Self {
            hop,
            pending,
            tried: Vec::new(),
            skipped,
            methods: Vec::new(),
            password_refused: false,
        }
    }

    pub async fn run(&mut self, handle: &mut Handle<Client>) -> Outcome {
        let mut attempts = 0;
        let mut answer = handle
            .authenticate_none(&self.hop.resolved.user)
            .await
            .unwrap_or(hung_up());
        loop {
            match answer {
                AuthResult::Success => return Outcome::Accepted,
                AuthResult::Failure {
                    remaining_methods, ..
                } if remaining_methods.is_empty() => {
                    return Outcome::HungUp { attempts };
                }
                AuthResult::Failure {
                    ref remaining_methods,
                    ..
                } => self.methods = remaining_methods.to_vec(),
            }
            let Some(next) = self.next() else {
                return Outcome::Exhausted;
            };
            let attempt = self.pending.remove(next);
            let result = match &attempt {
                Attempt::Key(identity) => offer(self.hop, handle, identity).await,
                Attempt::Password(password) => {
                    let sent =
                        handle.authenticate_password(&self.hop.resolved.user, password.expose());
                    Ok(sent.await.unwrap_or(hung_up()))
                }
                Attempt::Interactive(password) => Ok(converse(self.hop, handle, password)
                    .await
                    .unwrap_or(hung_up())),
            };
            attempts += 1;
            let verdict = match &result {
                Ok(AuthResult::Success) => "accepted".to_owned(),
                Ok(AuthResult::Failure {
                    partial_success: true,
                    ..
                }) => "accepted, but the host wants a second method as well".to_owned(),
                Ok(AuthResult::Failure { .. }) => {
                    self.password_refused |= !matches!(attempt, Attempt::Key(_));
                    "refused".to_owned()
                }
                Err(error) => format!("the agent would not sign ({error})"),
            };
            tracing::debug!(host = self.hop.label, "{}: {verdict}", attempt.label());
            self.tried.push(format!("{}: {verdict}", attempt.label()));
            answer = result.unwrap_or(answer);
        }
    }

    pub fn has_more(&self) -> bool {
        self.next().is_some()
    }

    fn next(&self) -> Option<usize> {
        self.pending
            .iter()
            .position(|attempt| self.methods.contains(&attempt.method()))
    }

    pub fn failure(self, last_words: Option<String>) -> Error {
        let mut tried = self.tried;
        tried.extend(self.skipped);
        let methods: Vec<&str> = self.methods.iter().map(Into::into).collect();
        if !methods.is_empty() {
            tried.push(format!("the host takes only: {}", methods.join(", ")));
        }
        tried.extend(last_words.map(|words| format!("the host said: {words}")));
        Error::Auth {
            host: self.hop.label.clone(),
            user: self.hop.resolved.user.clone(),
            tried,
            password_refused: self.password_refused,
        }
    }
}

/// How russh itself reports a connection that closed before the answer came.
fn hung_up() -> AuthResult {
    AuthResult::Failure {
        remaining_methods: MethodSet::empty(),
        partial_success: false,
    }
}

async fn offer(
    hop: &Hop,
    handle: &mut Handle<Client>,
    identity: &Identity,
) -> Result<AuthResult, russh::keys::Error> {
    let user = &hop.resolved.user;
    let mut hash = None;
    if identity.public.algorithm().is_rsa() {
        // Never SHA-1, whatever the host lists.
        let best = handle
            .best_supported_rsa_hash()
            .await
            .ok()
            .flatten()
            .flatten();
        hash = best.or(Some(HashAlg::Sha256));
    }
    let certificate = identity.certificate.clone();
    match &identity.holder {
        Holder::Process(key) => {
            let key = PrivateKeyWithHashAlg::new(key.clone(), hash);
            let answer = match certificate {
                Some(certificate) => {
                    handle
                        .authenticate_openssh_cert(user, key, certificate)
                        .await
                }
                None => handle.authenticate_publickey(user, key).await,
            };
            Ok(answer.unwrap_or(hung_up()))
        }
        Holder::Agent(held) => {
            let signer = &mut Signer {
                location: hop.credentials.agent.clone(),
                identity: (**held).clone(),
                binding: handle.agent_session_binding().cloned(),
            };
            let answer = match certificate {
                Some(certificate) => {
                    handle
                        .authenticate_certificate_with(user, certificate, hash, signer)
                        .await
                }
                None => {
                    handle
                        .authenticate_publickey_with(user, identity.public.clone(), hash, signer)
                        .await
                }
            };
            match answer {
                Ok(answer) => Ok(answer),
                Err(SignError::Connection(_)) => Ok(hung_up()),
                Err(SignError::Agent(error)) => Err(error),
            }
        }
    }
}

async fn converse(
    hop: &Hop,
    handle: &mut Handle<Client>,
    password: &Secret,
) -> Result<AuthResult, russh::Error> {
    let mut password = Some(password.expose());
    let mut challenge = handle
        .authenticate_keyboard_interactive_start(&hop.resolved.user, None)
        .await?;
    for _ in 0..MAX_CHALLENGES {
        let prompts = match challenge {
            Challenge::Success => return Ok(AuthResult::Success),
            Challenge::Failure {
                remaining_methods,
                partial_success,
            } => {
                return Ok(AuthResult::Failure {
                    remaining_methods,
                    partial_success,
                });
            }
            Challenge::InfoRequest { prompts, .. } => prompts,
        };
        // Only the first hidden prompt gets it: a later one wants a code, or a new password.
        let answers = prompts.iter().map(|prompt| {
            password
                .take_if(|_| !prompt.echo)
                .unwrap_or_default()
                .to_owned()
        });
        challenge = handle
            .authenticate_keyboard_interactive_respond(answers.collect())
            .await?;
    }
    Ok(hung_up())
}
