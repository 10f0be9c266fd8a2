//! Keeps credentials out of what a session reports.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use parking_lot::RwLock;
pub(crate) use touchline_proto::MASK;
use touchline_proto::mask_credentials;

use crate::{
    model::{Node, NodeId},
    query::normalize,
    view::quote,
};

/// Masking anything shorter would shred ordinary text, and so give the secret away.
const MIN_CHARS: usize = 6;
const MAX_SECRETS: usize = 1000;

#[derive(Default)]
pub struct Secrets {
    /// In each form that they travel in, longest first.
    values: RwLock<Vec<String>>,
    /// The fields that were given one, however short.
    fields: RwLock<HashSet<NodeId>>,
    /// Those that were entered, in the order of their first use.
    entered: RwLock<Vec<String>>,
    generation: AtomicU64,
    /// It learns whatever this learns.
    heir: RwLock<Option<Arc<Secrets>>>,
}

/// As it is written, and as URLs, forms, JSON and HTML carry it.
fn forms_of(secret: &str) -> Vec<String> {
    let replaced = |text: &str, pairs: &[(&str, &str)]| {
        pairs.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
    };
    let in_json = |text: &str| {
        let quoted = quote(text);
        quoted[1..quoted.len() - 1].to_owned()
    };
    let in_form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let in_url = in_form.replace('+', "%20");
    let in_component = replaced(&in_url, &[("%21", "!"), ("%27", "'"), ("%28", "("), ("%29", ")"), ("%7E", "~")]);
    let json = in_json(secret);
    let escaped = |unit: u16| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    let ascii_json: String = json.encode_utf16().map(escaped).collect();
    let html = replaced(secret, &[("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")]);
    let mut forms = vec![secret.to_owned(), normalize(secret), in_form, in_url.clone(), in_component];
    // What a browser makes of it in an address that a script has only joined together, or given to `encodeURI`.
    let mut address = url::Url::parse("http://host").expect("the URL is valid");
    address.set_query(Some(secret));
    address.set_path(secret);
    forms.extend([address.query().unwrap_or_default(), &address.path()[1..]].map(str::to_owned));
    let keep = |text: String, c: char| text.replace(&format!("%{:02X}", c as u8), &c.to_string());
    forms.push("!'()~;/?:@&=+$,#".chars().fold(in_url, keep));
    // JSON is also found within a string of other JSON.
    forms.extend([in_json(&json), in_json(&ascii_json)]);
    forms.extend([secret.replace('\\', r"\\").replace('\'', r"\'"), ascii_json.replace('/', r"\/"), ascii_json, json]);
    for (double, single) in [("&quot;", "'"), ("&quot;", "&#39;"), ("&quot;", "&#x27;"), ("&#34;", "&#39;")] {
        forms.push(replaced(&html, &[("\"", double), ("'", single)]));
    }
    forms.push(html);
    forms
}

/// Masks the start of `secret` where text was cut in the middle of it.
fn mask_cut<'t>(text: Cow<'t, str>, secret: &str) -> Cow<'t, str> {
    let start = &secret[..secret.ceil_char_boundary(MIN_CHARS)];
    let cut = text.match_indices(start).find_map(|(at, _)| {
        let end = at + text[at..].find('…')?;
        secret.starts_with(&text[at..end]).then_some(at..end)
    });
    match cut {
        Some(cut) => mask_cut([&text[..cut.start], MASK, &text[cut.end..]].concat().into(), secret),
        None => text,
    }
}

impl Secrets {
    pub fn learn(&self, secret: &str) {
        if secret.chars().count() < MIN_CHARS
            || secret.contains(MASK)
            || secret.starts_with('•')
            || self.values.read().iter().any(|known| known == secret)
        {
            return;
        }
        self.learn_forms(&forms_of(secret));
    }

    /// For a secret that only the recording has come across, which must not change what the session reports.
    pub(crate) fn teach_heir(&self, secret: &str) {
        self.heir.read().iter().for_each(|heir| heir.learn(secret));
    }

    fn learn_forms(&self, forms: &[String]) {
        self.heir.read().iter().for_each(|heir| heir.learn_forms(forms));
        let mut known = self.values.write();
        known.extend_from_slice(forms);
        known.retain(|form| form.chars().count() >= MIN_CHARS);
        known.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        known.dedup();
        // Rotating tokens are what fills the list, and they are longer than passwords.
        let excess = known.len().saturating_sub(MAX_SECRETS);
        known.drain(..excess);
        self.generation.fetch_add(1, Relaxed);
    }

    /// Rises whenever a secret is learnt.
    pub fn generation(&self) -> u64 {
        self.generation.load(Relaxed)
    }

    /// Lets `heir` know these secrets and all later ones.
    pub fn share_with(&self, heir: &Arc<Self>) {
        let before = self.heir.write().replace(heir.clone());
        let known = self.values.read().clone();
        if !known.is_empty() && before.is_none_or(|before| !Arc::ptr_eq(&before, heir)) {
            heir.learn_forms(&known);
        }
    }

    /// From 1, and the same for the same secret.
    pub(crate) fn number_of(&self, secret: &str) -> u32 {
        let mut entered = self.entered.write();
        let place = entered.iter().position(|known| known == secret).unwrap_or_else(|| {
            entered.push(secret.to_owned());
            entered.len() - 1
        });
        place as u32 + 1
    }

    pub(crate) fn fields(&self) -> Vec<NodeId> {
        self.fields.read().iter().copied().collect()
    }

    pub fn mask<'t>(&self, text: impl Into<Cow<'t, str>>) -> Cow<'t, str> {
        let known = self.values.read();
        known.iter().fold(text.into(), |text, secret| {
            mask_cut(if text.contains(secret) { text.replace(secret, MASK).into() } else { text }, secret)
        })
    }

    pub fn learn_field(&self, field: NodeId) {
        self.fields.write().insert(field);
    }

    pub fn is_secret_field(&self, field: NodeId) -> bool {
        self.fields.read().contains(&field)
    }

    pub fn mask_value(&self, node: &mut Node) {
        if node.value.is_some() && node.id.is_some_and(|id| self.is_secret_field(id)) {
            node.value = Some(MASK.into());
        }
    }

    pub fn mask_in_place(&self, text: &mut String) {
        *text = self.mask(std::mem::take(text)).into_owned();
    }

    /// For URLs and bodies, where a field's name also tells that its value is a credential.
    pub fn mask_payload(&self, text: &str) -> String {
        self.mask(mask_credentials(text)).into_owned()
    }

    /// For a request's or a response's body.
    pub fn mask_body(&self, body: &[u8]) -> Vec<u8> {
        // One that was cut in mid-character, or a form with a file, has text in it too.
        let masked =
            |chunk: std::str::Utf8Chunk| [self.mask_payload(chunk.valid()).as_bytes(), chunk.invalid()].concat();
        body.utf8_chunks().flat_map(masked).collect()
    }

    pub fn mask_headers(&self, headers: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        let shown =
            |name: &str, value: &str| if is_credential(name) { MASK.to_owned() } else { self.mask_payload(value) };
        headers.iter().map(|(name, value)| (name.clone(), shown(name, value))).collect()
    }

    /// Bearer tokens turn up again in logs and bodies.
    pub fn learn_from_headers(&self, headers: &BTreeMap<String, String>) {
        let authorization = headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        for (_, value) in authorization {
            self.learn(value.rsplit(' ').next().unwrap_or(value));
        }
    }
}

pub fn is_credential(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    ["auth", "cookie", "token", "secret", "api-key", "apikey", "password"].iter().any(|word| header.contains(word))
        && !header.ends_with("authenticate")
        && header != ":authority"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_in_each_encoding() {
        let secrets = Secrets::default();
        secrets.learn("sk-made-up-key");
        assert_eq!(secrets.mask("key sk-made-u… and sk-made of…"), "key •••… and sk-made of…");
        secrets.learn("p&ss \"wörd\"!");
        for text in ["p&ss \"wörd\"!", r#"p&ss \"wörd\"!"#, "p%26ss+%22w%C3%B6rd%22%21", "p%26ss%20%22w%C3%B6rd%22!"]
        {
            assert_eq!(secrets.mask(format!("<{text}>")), "<•••>");
        }
    }

    #[test]
    fn a_secret_is_masked_as_browsers_put_it_in_addresses() {
        let secrets = Secrets::default();
        secrets.learn("X@ z,'{/Q");
        for text in ["X@%20z,%27{/Q", "X@%20z,'%7B/Q"] {
            assert_eq!(secrets.mask(text), MASK);
        }
    }

    #[test]
    fn an_heir_masks_what_servers_echo() {
        let (secrets, heir) = (Secrets::default(), Arc::new(Secrets::default()));
        secrets.learn("before-sharing");
        secrets.share_with(&heir);
        secrets.learn("<ö/'&\">");
        for text in ["before-sharing", "&lt;ö/&#x27;&amp;&quot;&gt;", r#"<\u00f6\/'&\">"#, r#"<ö/'&\\\">"#] {
            assert_eq!(heir.mask(text), MASK);
        }
    }

    #[test]
    fn a_credential_is_masked_by_its_name() {
        let mask = |text| Secrets::default().mask_payload(text);
        assert_eq!(mask("user=ada&password=abc&next=1"), "user=ada&password=•••&next=1");
        assert_eq!(mask(r#"{"accessToken": "a\"b", "compass": "n"}"#), r#"{"accessToken": "•••", "compass": "n"}"#);
        assert_eq!(mask("http://ada:pw@host:80/?token=t"), "http://ada:•••@host:80/?token=•••");
        assert_eq!(mask("user%5Bpassword%5D=abc"), "user%5Bpassword%5D=•••");
        assert_eq!(mask("name=\"password\"\r\n\r\nabc\r\n--"), "name=\"password\"\r\n\r\n•••\r\n--");
        assert_eq!(mask("http://host:80/a@b"), "http://host:80/a@b");
    }
}
