//! The one place where a node's errors become diagnostics, and lose their secrets.

use std::sync::Mutex;

use crate::node::error::{Error, Result};
use crate::node::lifecycle::Progress;
use crate::plugin::{Context, Diagnostic, Path};

/// Anything shorter would blank out innocent words, and so give itself away.
const SHORTEST_SECRET: usize = 4;

pub(super) struct Report {
    host: String,
    pub progress: Mutex<Progress>,
}

impl Report {
    pub fn on(host: impl ToString) -> Self {
        Self {
            host: host.to_string(),
            progress: Mutex::default(),
        }
    }

    pub fn hide(&self, secrets: impl IntoIterator<Item = String>) {
        self.progress
            .lock()
            .expect("unpoisoned")
            .secrets
            .extend(secrets);
    }

    pub fn error(&self, error: &Error) -> Diagnostic {
        let mut secrets = self.progress.lock().expect("unpoisoned").secrets.clone();
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let detail = secrets.iter().fold(error.to_string(), |text, secret| {
            text.replace(secret, "(secret)")
        });
        let path = error
            .attribute
            .map_or_else(Path::root, |name| Path::root().attribute(name));
        Diagnostic::error(format!("{}: {}", self.host, error.summary), detail).at(path)
    }

    pub fn warning(&self, error: &Error) -> Diagnostic {
        self.error(error).into_warning()
    }

    /// Runs `work` until it ends or Ctrl-C drops it, and passes on its warnings either way.
    pub async fn run<T>(
        &self,
        context: &Context,
        work: impl Future<Output = Result<T>>,
    ) -> std::result::Result<T, Diagnostic> {
        let result = context
            .stop
            .run_until_cancelled(Box::pin(work))
            .await
            .unwrap_or_else(|| {
                Err(
                    Error::new("Interrupted", "The work on this host was not finished.")
                        .cure("Run the same command again to finish it."),
                )
            });
        let warnings = std::mem::take(&mut self.progress.lock().expect("unpoisoned").warnings);
        warnings
            .iter()
            .for_each(|warning| context.report(self.warning(warning)));
        result.map_err(|error| self.error(&error))
    }
}
