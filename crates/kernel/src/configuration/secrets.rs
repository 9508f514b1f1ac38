//! Keeping credentials out of recordings, which people share.

const MASK: &str = "***";
/// A name that holds one of these anywhere is a credential's, or sets something that may hold one.
const PARTS: [&str; 12] = [
    "passw",
    "passphrase",
    "secret",
    "token",
    "credential",
    "cookie",
    "bearer",
    "authorization",
    "setenv",
    "userdata",
    "user-data",
    "user_data",
];
/// So is a name with a word that ends in one of these, as `rootpw` and `tailscale.authkey` do.
const ENDINGS: [&str; 10] = ["key", "keys", "pass", "pwd", "pw", "psk", "auth", "cred", "creds", "seed"];

fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let ends_so = |word: &str| word == "pin" || (word != "bypass" && ENDINGS.iter().any(|end| word.ends_with(end)));
    PARTS.iter().any(|part| name.contains(part)) || name.split(|c: char| !c.is_ascii_alphabetic()).any(ends_so)
}

/// A kernel command line without the values of parameters that look like credentials.
pub(super) fn mask_parameters(line: &str) -> String {
    let mut is_quoted = false;
    let ends_word = |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    };
    let mut follows_secret = false;
    let mask = |word: &str| {
        // The arguments of init may be written `--token VALUE`, and cloud-init's `password: VALUE`.
        let is_name = (word.starts_with('-') || word.ends_with(':')) && !word.contains('=');
        let is_value = std::mem::replace(&mut follows_secret, is_name && is_secret(word)) && !word.starts_with("--");
        if is_value { MASK.into() } else { mask_assignment(&mask_urls(word)) }
    };
    line.split(ends_word).filter(|word| !word.is_empty()).map(mask).collect::<Vec<_>>().join(" ")
}

/// A value may hold assignments of its own, as in `rootflags=user=me,pass=x`.
fn mask_assignment(word: &str) -> String {
    let name_before = |at: usize| word[..at].rsplit(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).next();
    match word.match_indices('=').find(|(at, _)| name_before(*at).is_some_and(is_secret)) {
        Some((at, _)) => format!("{}={MASK}", &word[..at]),
        None => word.into(),
    }
}

/// A text whose URLs have lost their users, passwords and queries. An iSCSI root names its user the same way.
pub(super) fn mask_urls(text: &str) -> String {
    let start = ["://", "iscsi:"].into_iter().filter_map(|mark| Some(text.find(mark)? + mark.len())).min();
    let Some((scheme, rest)) = start.map(|start| text.split_at(start)) else { return text.into() };
    // A password may hold any character, so everything up to the last `@` goes.
    let (user, place) = rest.rsplit_once('@').map_or((String::new(), rest), |(_, place)| (format!("{MASK}@"), place));
    match place.split_once('?') {
        Some((path, _)) => format!("{scheme}{user}{path}?{MASK}"),
        None if rest.contains('?') => format!("{scheme}{MASK}"),
        None => format!("{scheme}{user}{place}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked() {
        for (line, masked) in [
            ("quiet rd.iscsi.password=x ro", "quiet rd.iscsi.password=*** ro"),
            ("rootpw=x Tailscale.AuthKey=x API_KEY=x key2=x", "rootpw=*** Tailscale.AuthKey=*** API_KEY=*** key2=***"),
            (r#"wifi.psk="x y" "my_token=x y" ro"#, r#"wifi.psk=*** "my_token=*** ro"#),
            ("systemd.set_credential=a:x systemd.setenv=A=x", "systemd.set_credential=*** systemd.setenv=***"),
            ("rootflags=user=me,pass=x,y", "rootflags=user=me,pass=***"),
            ("ds=nocloud;s=https://me:x/y@z@host/a", "ds=nocloud;s=https://***@host/a"),
            ("url=http://host/a?sig=x url=http://host/a?to=a@b&sig=x", "url=http://host/a?*** url=http://***"),
            ("netroot=iscsi:me:x@10.0.0.1::::iqn", "netroot=iscsi:***@10.0.0.1::::iqn"),
            ("-- --token x --no-auth --port 1", "-- --token *** --no-auth --port 1"),
            ("cc: password: x end_cc", "cc: password: *** end_cc"),
            (r#"secret="x y"#, "secret=***"),
        ] {
            assert_eq!(mask_parameters(line), masked);
        }
    }

    #[test]
    fn what_changes_measurements_is_kept() {
        let line = "root=UUID=1a spec_store_bypass_disable=on iommu.passthrough=1 vconsole.keymap=us nosmt \
                    crashkernel=1G-4G:192M@16M mitigations=auto,nosmt isolcpus=1-3 url=http://host/a dyndbg=\"a +p\"";
        assert_eq!(mask_parameters(line), line);
    }
}
