use std::path::Path;
use std::process::Command;

use super::*;

pub fn ssh_keygen(dir: &Path, arguments: &[&str]) {
    let output = Command::new("ssh-keygen")
        .current_dir(dir)
        .args(arguments)
        .output()
        .expect("ssh-keygen is installed");
    assert!(output.status.success(), "{output:?}");
}

/// Makes a key called `name` in `dir`, and returns its public half.
pub fn generate(dir: &Path, name: &str, kind: &str) -> String {
    ssh_keygen(dir, &["-q", "-t", kind, "-N", "", "-f", name]);
    parse_host_key(&read(dir, &format!("{name}.pub"))).unwrap()
}

pub fn read(dir: &Path, name: &str) -> String {
    std::fs::read_to_string(dir.join(name)).unwrap()
}

fn outcome(text: &str, passphrase: Option<&str>) -> Result<String, &'static str> {
    match decode(text, passphrase) {
        Decoded::Private(key) => Ok(public_text(key.public_key())),
        Decoded::Unusable { reason, .. } => Err(reason),
    }
}

#[test]
fn reads_what_ssh_keygen_writes() {
    for (kind, bits, format, passphrase) in [
        ("ed25519", "256", "RFC4716", ""),
        ("ed25519", "256", "RFC4716", "open sesame"),
        ("ecdsa", "256", "RFC4716", ""),
        ("ecdsa", "521", "RFC4716", ""),
        ("ecdsa", "256", "PEM", ""),
        ("ecdsa", "384", "PEM", ""),
        ("ecdsa", "256", "PEM", "open sesame"),
        ("ecdsa", "256", "PKCS8", ""),
        ("ecdsa", "256", "PKCS8", "open sesame"),
        ("rsa", "2048", "RFC4716", ""),
        ("rsa", "2048", "PEM", ""),
        ("rsa", "2048", "PEM", "open sesame"),
        ("rsa", "2048", "PKCS8", ""),
        ("rsa", "2048", "PKCS8", "open sesame"),
    ] {
        let dir = tempfile::tempdir().unwrap();
        let dir = dir.path();
        ssh_keygen(
            dir,
            &[
                "-q", "-a", "1", "-t", kind, "-b", bits, "-m", format, "-N", passphrase, "-f",
                "key",
            ],
        );
        let (text, public) = (
            read(dir, "key"),
            parse_host_key(&read(dir, "key.pub")).unwrap(),
        );
        let case = format!("{kind} {bits} {format} {passphrase:?}");

        assert_eq!(outcome(&text, Some("open sesame")), Ok(public), "{case}");
        if !passphrase.is_empty() {
            assert!(
                outcome(&text, None).unwrap_err().contains("is encrypted"),
                "{case}"
            );
            assert!(
                outcome(&text, Some("wrong"))
                    .unwrap_err()
                    .contains("does not decrypt"),
                "{case}"
            );
        }
    }
}

#[test]
fn reads_a_key_that_was_pasted_carelessly() {
    let dir = tempfile::tempdir().unwrap();
    let public = generate(dir.path(), "key", "ed25519");
    let text = read(dir.path(), "key");
    for pasted in [
        text.replace('\n', "\r\n"),
        format!("\n    {}", text.replace('\n', "  \n\t")),
        text.replace('\n', "\\n"),
        format!("\u{feff}{}", text.trim()),
    ] {
        assert_eq!(outcome(&pasted, None), Ok(public.clone()));
    }
    assert_eq!(outcome(&text[..100], None), Err(NOT_A_KEY));
    assert!(outcome(&public, None).unwrap_err().contains("public key"));
}

#[test]
fn host_keys_are_normalised() {
    let dir = tempfile::tempdir().unwrap();
    for kind in ["ed25519", "ecdsa", "rsa"] {
        let key = generate(dir.path(), kind, kind);
        assert!(read(dir.path(), &format!("{kind}.pub")).starts_with(&format!("{key} ")));
        for text in [
            format!(" {key} root@node\r\n"),
            format!("# banner\n[node]:23 {key}\n"),
        ] {
            assert_eq!(parse_host_key(&text), Ok(key.clone()));
        }
        for text in [
            "",
            "SHA256:abc",
            &key[..40],
            &format!("{key}\n{key}"),
            &read(dir.path(), kind),
        ] {
            assert_eq!(parse_host_key(text), Err(HostKeyError));
        }
    }
}
