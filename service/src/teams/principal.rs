//! What the holder of a token may do.

use std::{fmt, sync::Arc};

use touchline_proto::{Error, Reason, Result};

/// A viewer's RPCs. One that is in neither list is for users.
const VIEWING: &str = "GetServiceInfo GetSession ListSessions WatchEvents WatchScreens ListTraces GetTrace ReadTrace \
    ReadBlob ExportTrace CompareTraces FormatLocator ListRuns GetRun ListTests ListPools ListDevices ListQueue \
    ServerReflectionInfo";
/// A rerun starts a program on the service's machine.
const OPERATING: &str = "DrainDevice RerunTest";

/// Each may do all that those before it may.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Role {
    Viewer,
    User,
    Operator,
}

impl Role {
    pub const NAMED: [(&str, Self); 3] = [("viewer", Self::Viewer), ("user", Self::User), ("operator", Self::Operator)];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    pub fn needed_for(rpc: &str) -> Self {
        let is_in = |list: &str| list.split_whitespace().any(|listed| listed == rpc);
        match (is_in(VIEWING), is_in(OPERATING)) {
            (true, _) => Self::Viewer,
            (_, true) => Self::Operator,
            _ => Self::User,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Principal {
    /// The token's. Empty for the service's own.
    pub name: String,
    pub role: Role,
    /// It owns what the token makes. Empty for the service's own token, and for a viewer of all teams.
    pub team: String,
    pub max_sessions: Option<u32>,
    pub call_rate: Option<u32>,
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_service() { f.write_str("the service's token") } else { write!(f, "the token {}", self.name) }
    }
}

impl Principal {
    pub fn service() -> Self {
        Self { name: String::new(), role: Role::Operator, team: String::new(), max_sessions: None, call_rate: None }
    }

    /// Of a team that owns nothing, since no configured one can have its name.
    pub fn nobody() -> Arc<Self> {
        Self { name: "?".into(), role: Role::Viewer, team: "?".into(), ..Self::service() }.into()
    }

    pub fn is_service(&self) -> bool {
        self.name.is_empty()
    }

    /// The one team whose things it may reach. `None`: those of all.
    pub fn scope(&self) -> Option<&str> {
        Some(&*self.team).filter(|team| !team.is_empty() && self.role != Role::Operator)
    }

    pub fn reaches(&self, owner: &str) -> bool {
        self.scope().is_none_or(|team| team == owner)
    }

    /// `what` is a noun, such as "session".
    pub fn check_reach(&self, what: &str, owner: &str) -> Result<()> {
        let denied =
            || Error::new(Reason::PermissionDenied, format!("that {what} is another team's, and not for {self}"));
        self.reaches(owner).then_some(()).ok_or_else(denied)
    }

    pub fn check_role(&self, needed: Role, doing: &str) -> Result<()> {
        let message =
            || format!("{doing} needs the role {}, and {self} has the role {}", needed.name(), self.role.name());
        (self.role >= needed).then_some(()).ok_or_else(|| Error::new(Reason::PermissionDenied, message()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_name_real_rpcs() {
        let services = touchline_proto::descriptors().services();
        let all: Vec<_> =
            services.flat_map(|it| it.methods().map(|it| it.name().to_owned()).collect::<Vec<_>>()).collect();
        let unknown = [VIEWING, OPERATING]
            .into_iter()
            .flat_map(str::split_whitespace)
            .filter(|it| !all.contains(&it.to_string()));
        assert_eq!(unknown.collect::<Vec<_>>(), ["ServerReflectionInfo"]);
    }
}
