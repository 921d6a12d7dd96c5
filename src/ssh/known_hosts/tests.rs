use tempfile::TempDir;

use super::*;
use crate::ssh::keys::host_public_key;
use crate::ssh::keys::tests::{generate, read, ssh_keygen};
use crate::ssh::route::Route;
use crate::ssh::workstation::Workstation;
use crate::ssh::{Settings, Target};

struct Fixture {
    dir: TempDir,
    key: String,
    other: String,
}

impl Fixture {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let key = generate(dir.path(), "key", "ed25519");
        let other = generate(dir.path(), "other", "ecdsa");
        Self { dir, key, other }
    }

    fn write(&self, text: &str) {
        let text = text
            .replace("KEY", "\0")
            .replace("OTHER", &self.other)
            .replace('\0', &self.key);
        std::fs::write(self.dir.path().join("known"), text).unwrap();
    }

    /// Always strict, so that an unknown key can be told from an accepted one.
    fn load(&self, address: &str, pin: Option<&str>) -> KnownHost {
        let target = Target {
            address: address.parse().unwrap(),
            settings: Settings {
                known_hosts_file: Some("~/known".into()),
                strict_host_keys: true,
                ..Settings::default()
            },
            host_key: pin.map(Into::into),
        };
        let workstation = Workstation {
            home: self.dir.path().into(),
            user: "me".into(),
            system_dir: self.dir.path().into(),
        };
        KnownHost::load(&Route::to(&target, &workstation).unwrap().host).unwrap()
    }

    fn offer(&self) -> Offer {
        Offer {
            key: host_public_key(&self.key).unwrap(),
            certificate: None,
        }
    }
}

fn verdict(known: &KnownHost, offer: &Offer) -> &'static str {
    match known.check(offer) {
        Ok(()) => "accepted",
        Err(Error::HostKeyChanged { .. }) => "changed",
        Err(Error::HostKeyUnknown { .. }) => "unknown",
        Err(Error::HostKeyRevoked { .. }) => "revoked",
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn lines_apply_to_the_hosts_they_name() {
    let fixture = Fixture::new();
    for (text, address, expected) in [
        ("", "node", "unknown"),
        (
            "junk\n# node OTHER\nnode ssh-new AAAA\r\na,NODE KEY note\r\n",
            "node",
            "accepted",
        ),
        ("node OTHER", "node", "changed"),
        ("node OTHER\nnode KEY", "node", "accepted"),
        ("n*e,!nope KEY", "node", "accepted"),
        ("n*e,!nope KEY", "nope", "unknown"),
        ("[node]:23 KEY", "node:23", "accepted"),
        ("[node]:23 KEY", "node", "unknown"),
        ("node KEY", "node:23", "accepted"),
        ("node OTHER", "node:23", "unknown"),
        ("node KEY\n[node]:23 OTHER", "node:23", "changed"),
        ("::1 KEY", "[::1]", "accepted"),
        ("node KEY\n@revoked * KEY", "node", "revoked"),
        ("@cert-authority node KEY", "node", "unknown"),
    ] {
        fixture.write(text);
        assert_eq!(
            verdict(&fixture.load(address, None), &fixture.offer()),
            expected,
            "{address} in {text:?}"
        );
    }
}

#[test]
fn hashed_names_are_found() {
    let fixture = Fixture::new();
    fixture.write("[node]:23 KEY\nrebuilt OTHER\n");
    ssh_keygen(fixture.dir.path(), &["-H", "-f", "known"]);
    assert!(read(fixture.dir.path(), "known").starts_with("|1|"));
    for (address, expected) in [
        ("node:23", "accepted"),
        ("rebuilt", "changed"),
        ("new", "unknown"),
    ] {
        assert_eq!(
            verdict(&fixture.load(address, None), &fixture.offer()),
            expected
        );
    }
}

#[test]
fn a_pin_yields_only_to_a_revocation() {
    let fixture = Fixture::new();
    for (text, pin, expected) in [
        ("node OTHER", &fixture.key, "accepted"),
        ("node KEY", &fixture.other, "changed"),
        ("@revoked * KEY", &fixture.key, "revoked"),
    ] {
        fixture.write(text);
        assert_eq!(
            verdict(&fixture.load("node", Some(pin)), &fixture.offer()),
            expected
        );
    }
}

#[test]
fn the_expected_key_type_is_asked_for_first() {
    let fixture = Fixture::new();
    let first = |known: KnownHost| known.order(&russh::Preferred::DEFAULT.key)[0].to_string();
    fixture.write("node OTHER");
    assert_eq!(first(fixture.load("node", None)), "ecdsa-sha2-nistp256");
    assert_eq!(
        first(fixture.load("node", Some(&fixture.key))),
        "ssh-ed25519"
    );
    fixture.write(&format!(
        "node {}",
        generate(fixture.dir.path(), "rsa", "rsa")
    ));
    assert_eq!(first(fixture.load("node", None)), "rsa-sha2-512");
}

#[test]
fn a_certificate_must_be_current_and_for_this_host() {
    let fixture = Fixture::new();
    let trusted = "@cert-authority * OTHER";
    for (text, signing, expected) in [
        (trusted, "-h -n node", "accepted"),
        (trusted, "-h -n elsewhere", "unknown"),
        (trusted, "-n node", "unknown"),
        (trusted, "-h -n node -V -2d:-1d", "unknown"),
        ("@cert-authority * KEY", "-h -n node", "unknown"),
        (
            "@cert-authority * OTHER\n@revoked * OTHER",
            "-h -n node",
            "revoked",
        ),
    ] {
        let command = format!("-q -s other -I id {signing} key.pub");
        ssh_keygen(fixture.dir.path(), &command.split(' ').collect::<Vec<_>>());
        let certificate = read(fixture.dir.path(), "key-cert.pub");
        let offer = Offer {
            certificate: Some(Certificate::from_openssh(&certificate).unwrap()),
            ..fixture.offer()
        };
        fixture.write(text);
        assert_eq!(
            verdict(&fixture.load("node:23", None), &offer),
            expected,
            "{signing} with {text}"
        );
    }
}
