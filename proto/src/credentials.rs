//! Credentials that their place gives away, which a client can mask as well as the service.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::MASK;

/// Masks a URL's password, and in a URL or a body each field whose name tells that it holds a credential.
pub fn mask_credentials(text: &str) -> String {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        let name = r"[\w.-]*(?:password|passwd|secret|access_?token|refresh_?token|id_token|api_?key)|token|pwd|pass";
        [
            format!(r"(?i)((?:^|[?&#\[]|%5B)(?:{name})(?:\]|%5D)?=)[^&#\s]+"),
            format!(r#"(?i)(name="(?:[^"]*\[)?(?:{name})\]?"\r\n\r\n)[^\r]+"#),
            format!(r#"(?i)("(?:{name})"\s*:\s*")(?:\\.|[^"\\])+"#),
            r"^(\w+://[^/:@]*:)[^/@]+(@)".into(),
        ]
        .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
    });
    // The patterns are slow, and most texts have nothing for them.
    let lower = text.to_ascii_lowercase();
    let has_user = lower.split('/').nth(2).is_some_and(|host| host.contains('@'));
    if !has_user && !["pass", "secret", "token", "api_key", "apikey", "pwd"].iter().any(|word| lower.contains(word)) {
        return text.to_owned();
    }
    let replacement = format!("${{1}}{MASK}${{2}}");
    PATTERNS.iter().fold(text.to_owned(), |text, pattern| pattern.replace_all(&text, &replacement).into_owned())
}
