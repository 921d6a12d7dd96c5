//! The local account, and the `~`, `%` and `${}` notations that refer to it.

use std::path::PathBuf;
use std::process::Command;

/// The machine that the provider runs on.
#[derive(Clone, Debug)]
pub struct Workstation {
    pub home: PathBuf,
    pub user: String,
    /// The folder of `ssh_config` and `ssh_known_hosts`.
    pub system_dir: PathBuf,
}

impl Workstation {
    pub fn current() -> Self {
        let system_dir = match std::env::var_os("ProgramData") {
            Some(data) if cfg!(windows) => PathBuf::from(data).join("ssh"),
            _ => PathBuf::from("/etc/ssh"),
        };
        Self {
            // Containers often run under an id that has no account.
            home: std::env::home_dir().unwrap_or_else(|| "/".into()),
            user: whoami::username()
                .or_else(|_| std::env::var("USER"))
                .unwrap_or_else(|_| "root".to_owned()),
            system_dir,
        }
    }

    /// Expands a leading `~`.
    pub fn path(&self, text: &str) -> PathBuf {
        let Some(rest) = text.strip_prefix('~') else {
            return text.into();
        };
        match rest
            .split_once(std::path::is_separator)
            .unwrap_or((rest, ""))
        {
            (user, rest) if user.is_empty() || user == self.user => {
                self.home.join(rest.trim_start_matches('/'))
            }
            _ => text.into(),
        }
    }
}

/// The values of the `%` tokens for one host.
pub struct Tokens<'a> {
    pub workstation: &'a Workstation,
    pub alias: &'a str,
    pub host_name: &'a str,
    pub key_alias: Option<&'a str>,
    pub port: u16,
    pub user: &'a str,
}

impl Tokens<'_> {
    pub fn expand(&self, text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            if c != '%' {
                expanded.push(c);
                continue;
            }
            let token = chars.next().unwrap_or(' ');
            let value = self.value(token);
            expanded += &value.ok_or(format!("the SSH config uses the unknown token %{token}"))?;
        }
        Ok(expanded)
    }

    /// Expands a file name from the SSH config, where `${NAME}` and `~` apply as well.
    pub fn path(&self, mut text: &str) -> Result<PathBuf, String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((name, after)) = rest.split_once('}')
        {
            expanded += &self.expand(before)?;
            expanded += &std::env::var(name)
                .map_err(|_| format!("the SSH config uses ${{{name}}}, which is not set"))?;
            text = after;
        }
        Ok(self.workstation.path(&(expanded + &self.expand(text)?)))
    }

    fn value(&self, token: char) -> Option<String> {
        Some(match token {
            '%' => "%".to_owned(),
            'C' => {
                use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
                let identity = self.expand("%l%h%p%r").ok()?;
                hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, identity.as_bytes()))
            }
            'd' => self.workstation.home.display().to_string(),
            'h' => self.host_name.to_owned(),
            #[cfg(unix)]
            'i' => {
                use std::os::unix::fs::MetadataExt;
                // The standard library has no getuid, but a new file belongs to its creator.
                tempfile::tempfile()
                    .ok()?
                    .metadata()
                    .ok()?
                    .uid()
                    .to_string()
            }
            'k' => self.key_alias.unwrap_or(self.alias).to_owned(),
            'L' => whoami::hostname().ok()?.split('.').next()?.to_owned(),
            'l' => whoami::hostname().ok()?,
            'n' => self.alias.to_owned(),
            'p' => self.port.to_string(),
            'r' => self.user.to_owned(),
            'u' => self.workstation.user.clone(),
            _ => return None,
        })
    }
}

/// A command line from the SSH config, to be run by the local shell.
pub fn local_command(line: &str) -> Command {
    #[cfg(windows)]
    {
        use std::os::windows::process::CommandExt;
        let mut command = Command::new("cmd");
        command.arg("/C").raw_arg(line);
        command
    }
    #[cfg(not(windows))]
    {
        let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty());
        let mut command = Command::new(shell.unwrap_or_else(|| "/bin/sh".into()));
        command.arg("-c").arg(line);
        command
    }
}
