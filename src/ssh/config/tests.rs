use std::process::Command;

use tempfile::TempDir;

use super::*;
use crate::ssh::route::Route;
use crate::ssh::{Error, Settings, Target};

const CONFIG: &str = r#"
# Directives that are not used here are harmless.
ServerAliveInterval 30
Include DIR/conf.d/*.conf DIR/missing

Host web? !web9
    HostName %h.Example.COM
    user=deploy # a comment
    Port = 2201
    IdentityFile "/keys/with space"
    IdentitiesOnly yes
    ProxyJump ann@outer:23,inner

Host "db" db-*
    HostName 10.0.0.5
    ProxyCommand nc -X 5 -x 'proxy:1080' %h %p
    ProxyJump ignored
    HostKeyAlias Database
    StrictHostKeyChecking yes
    UserKnownHostsFile /known/a /known/b
    Include DIR/nested

Match host 10.0.0.* user admin
    Port 2202
Match originalhost web*,!web2 !user nobody
    IdentityAgent /run/agent.sock
    ConnectTimeout 1m30s
Match exec "test %n = probed"
    User probe
Match final host *.example.com
    IdentityFile /keys/final

Host *.example.com
    HostKeyAlias second-pass
Host *
    User fallback
    IdentityFile /keys/all
    StrictHostKeyChecking accept-new
    UserKnownHostsFile /known/all
"#;

fn home(files: &[(&str, &str)]) -> (TempDir, Workstation) {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.replace("DIR", dir.path().to_str().unwrap())).unwrap();
    }
    let workstation = Workstation {
        home: dir.path().into(),
        user: "me".into(),
        system_dir: dir.path().join("etc"),
    };
    (dir, workstation)
}

fn route(workstation: &Workstation, address: &str, settings: Settings) -> Result<Route, Error> {
    Route::to(
        &Target {
            address: address.parse().unwrap(),
            settings,
            host_key: None,
        },
        workstation,
    )
}

/// The options in the words of `ssh -G`.
fn describe(options: Options) -> Vec<(&'static str, Vec<String>)> {
    let (jump, command) = match options.proxy {
        Some(Proxy::Jump(jump)) => (Some(jump), None),
        Some(Proxy::Command(command)) => (None, Some(command)),
        None => (None, None),
    };
    let flag =
        |flag, yes: &str, no: &str| Some(if flag == Some(true) { yes } else { no }.to_owned());
    let timeout = options
        .connect_timeout
        .map_or("none".into(), |time| time.as_secs().to_string());
    let single = [
        ("hostname", options.host_name),
        ("user", options.user),
        ("port", Some(options.port.unwrap_or(22).to_string())),
        ("identitiesonly", flag(options.identities_only, "yes", "no")),
        ("identityagent", options.identity_agent),
        ("proxyjump", jump),
        ("proxycommand", command),
        ("hostkeyalias", options.host_key_alias),
        (
            "stricthostkeychecking",
            flag(options.strict_host_keys, "true", "accept-new"),
        ),
        (
            "userknownhostsfile",
            options.user_known_hosts.map(|files| files.join(" ")),
        ),
        ("connecttimeout", Some(timeout)),
    ];
    let single = single
        .into_iter()
        .map(|(name, value)| (name, Vec::from_iter(value)));
    single
        .chain([("identityfile", options.identity_files)])
        .collect()
}

#[test]
fn agrees_with_openssh() {
    let (dir, workstation) = home(&[
        ("config", CONFIG),
        (
            "conf.d/1.conf",
            "Host early\r\n  HostName 192.0.2.1\r\n  Port 1\r\n",
        ),
        ("conf.d/2.conf", "Host early late\n  Port 2\n"),
        ("conf.d/.hidden.conf", "Port 3\n"),
        (
            "nested",
            "IdentityFile /keys/nested\nHost *\n  ConnectTimeout 7\n",
        ),
    ]);
    let workstation = Workstation {
        user: Workstation::current().user,
        ..workstation
    };
    let file = dir.path().join("config");
    for host in "web1 web2 web9 WEB1 nobody@web3 db admin@db-2 early late probed Plain".split(' ') {
        let ssh = Command::new("ssh").arg("-GF").arg(&file).arg(host).output();
        let printed = String::from_utf8(ssh.expect("ssh is installed").stdout).unwrap();
        let options = read(&host.parse().unwrap(), file.to_str(), &workstation).unwrap();
        for (name, ours) in describe(options) {
            let values = printed
                .lines()
                .filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
            assert_eq!(ours, values.collect::<Vec<_>>(), "{name} of {host}");
        }
    }
}

#[test]
fn the_address_beats_settings_which_beat_the_config() {
    let (_dir, workstation) = home(&[
        (".ssh/config", "Include extra"),
        (".ssh/extra", "Host a\nUser config\nPort 1"),
        ("etc/ssh_config", "Port 9"),
    ]);
    let settings = Settings {
        user: Some("settings".into()),
        port: Some(2),
        ..Settings::default()
    };
    for (address, settings, expected) in [
        ("b", Settings::default(), ("me", 9)),
        ("a", Settings::default(), ("config", 1)),
        ("a", settings.clone(), ("settings", 2)),
        ("address@a:3", settings, ("address", 3)),
    ] {
        let resolved = route(&workstation, address, settings)
            .unwrap()
            .host
            .resolved;
        assert_eq!((resolved.user.as_str(), resolved.port), expected);
    }
}

#[test]
fn bastions_are_resolved_in_turn() {
    let config = "Host node\nProxyJump b,c\nHost b c\nProxyJump a\nHost a\nPort 5\nProxyCommand via %r %h %p %%";
    let (_dir, workstation) = home(&[(".ssh/config", config)]);
    let bastions = |bastion: Option<&str>| {
        let settings = Settings {
            bastion: bastion.map(Into::into),
            ..Settings::default()
        };
        route(&workstation, "node", settings).unwrap().bastions
    };
    let hops = bastions(None);
    let names: Vec<_> = hops.iter().map(|hop| &hop.resolved.host_name).collect();
    assert_eq!(names, ["a", "b", "c"]);
    assert_eq!(hops[0].proxy_command.as_deref(), Some("via me a 5 %"));
    assert_eq!(bastions(Some("other")).len(), 1);
    assert!(bastions(Some("none")).is_empty());
}

#[test]
fn a_broken_config_is_explained() {
    for (config, expected) in [
        ("\nPort http", "config line 2: the port"),
        ("Host \"open", "quote"),
        ("Include config", "nested too deeply"),
        ("ProxyJump gate", "`ProxyJump none` for gate"),
        ("IdentityFile %z", "%z"),
    ] {
        let (_dir, workstation) = home(&[(".ssh/config", config)]);
        let error = route(&workstation, "node", Settings::default())
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
}
