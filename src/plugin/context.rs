//! What one call from Terraform carries besides its values.

use std::sync::Mutex;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::Diagnostic;

#[derive(Default)]
pub struct Context {
    /// Cancelled on Ctrl-C. Create, update and delete must then return what they have reached;
    /// the engine simply drops any other call.
    pub stop: CancellationToken,
    diagnostics: Mutex<Vec<Diagnostic>>,
    private: Mutex<Vec<u8>>,
}

impl Context {
    pub(super) fn new(stop: CancellationToken, private: Vec<u8>) -> Self {
        Self {
            stop,
            diagnostics: Mutex::default(),
            private: Mutex::new(private),
        }
    }

    /// Adds a warning, or an error that need not end the call.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.diagnostics
            .lock()
            .expect("unpoisoned")
            .push(diagnostic);
    }

    /// Data that is kept in the state file but is no attribute. It is no place for a secret.
    pub fn private<T: DeserializeOwned + Default>(&self) -> T {
        serde_json::from_slice(&self.private.lock().expect("unpoisoned")).unwrap_or_default()
    }

    pub fn set_private<T: Serialize>(&self, data: &T) {
        let bytes = serde_json::to_vec(data).expect("private state is plain data");
        *self.private.lock().expect("unpoisoned") = bytes;
    }

    pub(super) fn into_parts(self) -> (Vec<Diagnostic>, Vec<u8>) {
        (
            self.diagnostics.into_inner().expect("unpoisoned"),
            self.private.into_inner().expect("unpoisoned"),
        )
    }
}
