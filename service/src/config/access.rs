//! Who may use a shared service, and where its browsers may go.

use std::{env, path::PathBuf};

use touchline_engine::bounds::Rules;
use touchline_sdk::token;

use super::table::Table;
use crate::teams::{Principal, Role};

const MAX_NAME_BYTES: usize = 63;

#[derive(Debug, Clone, PartialEq)]
pub struct Token {
    pub principal: Principal,
    pub secret: Secret,
}

/// Where a token is.
#[derive(Debug, Clone, PartialEq)]
pub enum Secret {
    File(PathBuf),
    Variable(String),
}

impl Secret {
    pub fn read(&self) -> Result<String, String> {
        let read = match self {
            Self::File(file) => {
                token::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?
            }
            Self::Variable(name) => env::var(name).map_err(|_| format!("{name} is not set"))?.trim().to_owned(),
        };
        token::check_form(&read).map(|()| read).map_err(|error| error.message)
    }
}

/// It becomes part of file names and of the labels of metrics.
fn plain_name(name: &str) -> Result<String, String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte));
    match is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        true => Ok(name.to_owned()),
        false => Err(format!("is a name of up to {MAX_NAME_BYTES} lower-case letters, digits, - and _")),
    }
}

pub(super) fn token(name: &str, table: &mut Table) -> Option<Token> {
    let name = plain_name(name).map_err(|why| table.refuse(why)).unwrap_or_default();
    let role = table.choice("role", &Role::NAMED).unwrap_or(Role::User);
    let team = table.parsed("team", plain_name);
    let team = team.unwrap_or_else(|| if role == Role::Viewer { String::new() } else { name.clone() });
    let (max_sessions, call_rate) = (table.count("max_sessions"), table.count("calls_per_second"));
    let (file, variable) = (table.text("token_file"), table.text("token_env"));
    match (table.has("token_file"), table.has("token_env")) {
        (true, true) => table.refuse("takes token_file or token_env, not both".into()),
        (false, false) if table.has("token") => {
            table.parsed::<()>("token", |_| {
                Err("is kept out of this file; name its place with token_file or token_env".into())
            });
        }
        (false, false) => table.require("token_file", "it names the file with the token, unless token_env is given"),
        _ => {}
    }
    let secret = file.map(|file| Secret::File(file.into())).or(variable.map(Secret::Variable))?;
    Some(Token { principal: Principal { name, role, team, max_sessions, call_rate }, secret })
}

pub(super) fn network(table: &mut Table) -> Rules {
    Rules {
        allow: table.all_parsed("allow", str::parse),
        deny: table.all_parsed("deny", str::parse),
        link_local: table.flag("link_local").unwrap_or_default(),
        local_files: table.flag("local_files").unwrap_or_default(),
    }
}
