//! Reads the SSH config as `ssh -G` does.
//!
//! The `ssh2-config` crate is not used because it has no `Match`. A `Match` block that is not
//! understood leaks its directives into the `Host` block above it, and so picks the wrong user or
//! route.

mod options;
#[cfg(all(test, unix))]
mod tests;
mod words;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

pub use options::{Options, Proxy};

use super::Address;
use super::pattern::list_matches;
use super::workstation::{Tokens, Workstation, local_command};

const MAX_INCLUDE_DEPTH: usize = 16;
const MATCH_EXEC_TIMEOUT: Duration = Duration::from_secs(30);

/// The options for `address`, whose own user and port win. `host_name` is always set, and final.
pub fn read(
    address: &Address,
    config_file: Option<&str>,
    workstation: &Workstation,
) -> Result<Options, String> {
    let user_dir = workstation.home.join(".ssh");
    let system_dir = &workstation.system_dir;
    let files: Vec<(PathBuf, &Path)> = match config_file {
        Some("none") => vec![],
        Some(file) => vec![(workstation.path(file), &user_dir)],
        None => vec![
            (user_dir.join("config"), &user_dir),
            (system_dir.join("ssh_config"), system_dir),
        ],
    };
    let mut reader = Reader {
        workstation,
        alias: &address.host,
        options: Options {
            user: address.user.clone(),
            port: address.port,
            ..Options::default()
        },
        final_pass: false,
        wants_final_pass: false,
    };
    loop {
        for (file, include_dir) in &files {
            match std::fs::read(file) {
                Ok(text) => reader.apply(file, &text, include_dir, 0)?,
                Err(_) if config_file.is_none() => {}
                Err(error) => {
                    return Err(format!(
                        "cannot read config_file {}: {error}",
                        file.display()
                    ));
                }
            }
        }
        reader.options.host_name = Some(reader.host_name());
        if reader.final_pass || !reader.wants_final_pass {
            return Ok(reader.options);
        }
        reader.final_pass = true;
    }
}

struct Reader<'a> {
    workstation: &'a Workstation,
    alias: &'a str,
    options: Options,
    /// `Match final` asks for a second reading, under the real host name.
    final_pass: bool,
    wants_final_pass: bool,
}

impl Reader<'_> {
    fn apply(&mut self, file: &Path, text: &[u8], dir: &Path, depth: usize) -> Result<(), String> {
        let mut active = true;
        let text = String::from_utf8_lossy(text);
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let Some((keyword, rest)) = words::directive(line) else {
                continue;
            };
            let at_line = |reason| format!("{} line {}: {reason}", file.display(), index + 1);
            let arguments = || words::arguments(rest).map_err(at_line);
            match keyword.as_str() {
                "host" => active = self.host_applies(&arguments()?),
                "match" => active = self.match_applies(&arguments()?).map_err(at_line)?,
                _ if !active => {}
                "include" if depth == MAX_INCLUDE_DEPTH => {
                    return Err(at_line("Include is nested too deeply".to_owned()));
                }
                "include" => {
                    for pattern in arguments()? {
                        for (file, text) in self.included(&pattern, dir).map_err(at_line)? {
                            self.apply(&file, &text, dir, depth + 1)?;
                        }
                    }
                }
                _ => self.options.set(&keyword, rest).map_err(at_line)?,
            }
        }
        Ok(())
    }

    fn included(&self, pattern: &str, dir: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>, String> {
        let pattern = self.with_tokens(|tokens| tokens.path(pattern))?;
        let pattern = Path::new(&glob::Pattern::escape(&dir.to_string_lossy())).join(pattern);
        let rules = glob::MatchOptions {
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        let paths =
            glob::glob_with(&pattern.to_string_lossy(), rules).map_err(|e| e.to_string())?;
        let mut files = Vec::new();
        for path in paths.flatten().filter(|path| !path.is_dir()) {
            match std::fs::read(&path) {
                Ok(text) => files.push((path, text)),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(format!("cannot read {}: {error}", path.display())),
            }
        }
        Ok(files)
    }

    fn host_applies(&self, patterns: &[String]) -> bool {
        let host = if self.final_pass {
            &self.host_name()
        } else {
            self.alias
        };
        list_matches(patterns.iter().map(String::as_str), host)
    }

    fn match_applies(&mut self, words: &[String]) -> Result<bool, String> {
        let mut applies = true;
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let negated = word.starts_with('!');
            let word = word.trim_start_matches('!');
            let (criterion, attached) = match word.split_once('=') {
                Some((criterion, value)) => (criterion, Some(value)),
                None => (word, None),
            };
            let criterion = criterion.to_ascii_lowercase();
            let holds = match criterion.as_str() {
                "all" => true,
                "canonical" | "final" => {
                    self.wants_final_pass |= criterion == "final";
                    self.final_pass
                }
                _ => {
                    let value = attached.or_else(|| words.next());
                    let value = value.ok_or(format!("Match {criterion} has no value"))?;
                    // Skipping matters for `exec`, which must not run once the line has failed.
                    applies && self.criterion_holds(&criterion, value)?
                }
            };
            applies &= holds != negated;
        }
        Ok(applies)
    }

    fn criterion_holds(&self, criterion: &str, value: &str) -> Result<bool, String> {
        let is = |text: &str| list_matches(value.split(','), text);
        let is_host =
            |host: &str| list_matches(value.to_lowercase().split(','), &host.to_lowercase());
        Ok(match criterion {
            "host" => is_host(&self.host_name()),
            "originalhost" => is_host(self.alias),
            "user" => is(self.user()),
            "localuser" => is(&self.workstation.user),
            "tagged" => is(self.options.tag.as_deref().unwrap_or_default()),
            "sessiontype" => is("exec"),
            "exec" => succeeds(&self.with_tokens(|tokens| tokens.expand(value))?)?,
            _ => false,
        })
    }

    fn host_name(&self) -> String {
        let name = match &self.options.host_name {
            Some(name) if self.final_pass => return name.clone(),
            Some(name) => {
                let parts = name.split("%%").map(|part| part.replace("%h", self.alias));
                parts.collect::<Vec<_>>().join("%")
            }
            None => self.alias.to_owned(),
        };
        // The interface name after an IPv6 address is case-sensitive.
        if name.contains(':') {
            name
        } else {
            name.to_lowercase()
        }
    }

    fn user(&self) -> &str {
        self.options.user.as_ref().unwrap_or(&self.workstation.user)
    }

    fn with_tokens<T>(&self, expand: impl FnOnce(&Tokens) -> T) -> T {
        expand(&Tokens {
            workstation: self.workstation,
            alias: self.alias,
            host_name: &self.host_name(),
            key_alias: self.options.host_key_alias.as_deref(),
            port: self.options.port.unwrap_or(22),
            user: self.user(),
        })
    }
}

fn succeeds(command: &str) -> Result<bool, String> {
    let failed = |error| format!("cannot run the command of Match exec: {error}");
    let mut command = local_command(command);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.spawn().map_err(failed)?;
    let started = Instant::now();
    while started.elapsed() < MATCH_EXEC_TIMEOUT {
        if let Some(status) = child.try_wait().map_err(failed)? {
            return Ok(status.success());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill().and_then(|()| child.wait()).map_err(failed)?;
    Err("the command of Match exec did not finish".to_owned())
}
