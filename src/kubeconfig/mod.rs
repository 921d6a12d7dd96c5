//! Reads and edits kubeconfig files as kubectl does.

mod credentials;

pub use credentials::{Credentials, Error};
