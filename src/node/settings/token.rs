//! Join tokens, in their short and their secure form.

use crate::secret::Secret;

/// Either a bare password or `K10<CA hash>::<user>:<password>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token(Secret);

impl Token {
    pub fn new(text: &str) -> Self {
        Self(text.trim().into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose()
    }

    fn secure_parts(&self) -> Option<(&str, &str)> {
        let (hash, credentials) = self.expose().strip_prefix("K10")?.split_once("::")?;
        let password = credentials.split_once(':').map_or(credentials, |(_, p)| p);
        Some((hash, password))
    }

    pub fn ca_hash(&self) -> Option<&str> {
        self.secure_parts()
            .map(|(hash, _)| hash)
            .filter(|hash| !hash.is_empty())
    }

    pub fn password(&self) -> &str {
        self.secure_parts()
            .map_or(self.expose(), |(_, password)| password)
    }

    pub fn same_password(&self, other: &Self) -> bool {
        self.password() == other.password()
    }

    /// A first server makes its own CA, and so takes only the short form.
    pub fn short(&self) -> Self {
        Self::new(self.password())
    }

    /// Why a server would refuse to start with it.
    pub fn unfit_for_server(&self) -> Option<&'static str> {
        let password = self.password();
        let plain = |part: &str, length| {
            part.len() == length
                && part
                    .bytes()
                    .all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        if password.is_empty() {
            Some("It is empty. Leave it out to have one generated.")
        } else if password.starts_with("K10") {
            Some("Its password must not begin with K10.")
        } else if password
            .split_once('.')
            .is_some_and(|(id, key)| plain(id, 6) && plain(key, 16))
        {
            Some("It has the form of a bootstrap token, which admits only agents. Choose another.")
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_have_the_same_password() {
        let secure = Token::new("K10abc::server:pass:word\n");
        assert_eq!(secure.ca_hash(), Some("abc"));
        assert!(secure.same_password(&Token::new("pass:word")));
    }

    #[test]
    fn a_server_refuses_lookalikes() {
        for text in ["", "K10oops", "abcdef.0123456789abcdef"] {
            assert!(Token::new(text).unfit_for_server().is_some(), "{text}");
        }
        assert_eq!(Token::new("K10abc::server:fine").unfit_for_server(), None);
    }
}
